// The published Aviso programs, installed on first use into a cache outside the checkout.
import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { Workspace } from "../bellhop.ts";

export const SERVER_VERSION = "0.13.1";
export const CLIENT_VERSION = "2.4.2";

const CACHE = join(Deno.env.get("XDG_CACHE_HOME") || join(homedir(), ".cache"), "bellhop-aviso");

async function run([program, ...args]: string[], options: Deno.CommandOptions = {}): Promise<void> {
  const line = [program, ...args].join(" ");
  console.error(line);
  const { success } = await new Deno.Command(program, { args, ...options }).spawn().status;
  if (!success) throw new Error(`${line} failed`);
}

async function installed(
  name: string,
  program: string,
  install: (root: string) => Promise<void>,
): Promise<string> {
  const path = join(CACHE, name, "bin", program);
  if (!existsSync(path)) await install(join(CACHE, name));
  return path;
}

export function avisoServerPath(): Promise<string> {
  return installed(`aviso-server-${SERVER_VERSION}`, "aviso_server", async (root) => {
    // The build downloads Swagger's pages unless it is given a zip. No test opens them.
    using space = new Workspace();
    space.write("swagger-ui/dist/swagger-initializer.js", "");
    await run(["python3", "-m", "zipfile", "-c", "ui.zip", "swagger-ui"], { cwd: space.dir });
    await run(["cargo", "install", "--locked", "aviso-server", "--version", SERVER_VERSION, "--root", root], {
      env: { SWAGGER_UI_DOWNLOAD_URL: pathToFileURL(space.path("ui.zip")).href },
    });
  });
}

export function avisoClientPath(): Promise<string> {
  return installed(`pyaviso-${CLIENT_VERSION}`, "aviso", async (root) => {
    await run(["python3", "-m", "venv", root]);
    await run([join(root, "bin/pip"), "install", `pyaviso==${CLIENT_VERSION}`]);
  });
}
