import { builtinModules } from "node:module";
import { join } from "node:path";
import { stop, transform } from "esbuild";
// Puts the package in the cache, where `commonJsNodemailer` looks for it.
import "nodemailer/lib/mail-composer";
import manifest from "../deno.json" with { type: "json" };
import { unicodeEscape } from "../src/util/text.ts";
import { deno, inTempDir, outputArgument, placeFile, runScript } from "./deno.ts";
import { RUNTIME_FLAGS } from "./runtime_flags.ts";

/** How Deno runs the bundle. No deno.json or package.json near it has any say. */
export const RUN_BUNDLE: readonly string[] = ["run", "--quiet", "--no-config", "-A", ...RUNTIME_FLAGS];

/** Runs the bundle under any file name with this Deno, as `env -S` or a shell reads it. */
export function launchLine(denoPath: string): string {
  return `DENO_NO_UPDATE_CHECK=1 ${denoPath} ${RUN_BUNDLE.join(" ")} --ext=js`;
}

const [MAJOR, MINOR] = [2, 9];

/** Goes first in the bundle. An older Deno would start, and fail later on whatever it lacks. */
const VERSION_CHECK = `{
  const [major, minor] = Deno.version.deno.split(".").map(Number);
  if (major < ${MAJOR} || (major === ${MAJOR} && minor < ${MINOR})) {
    console.error("error: bellhop needs Deno ${MAJOR}.${MINOR} or later, and this is Deno " + Deno.version.deno);
    Deno.exit(1);
  }
}
`;

/** An import map does not reach inside an npm package, but the `require` calls of its CommonJS build stay lazy. */
function commonJsNodemailer(): Record<string, string> {
  const specifiers = ["mail-composer", "mime-funcs", "smtp-connection"].map((name) =>
    `nodemailer/lib/${name}`
  );
  return Object.fromEntries(
    specifiers.map((each) => [each, import.meta.resolve(each).replace("/dist/esm/", "/dist/cjs/")]),
  );
}

/**
 * The bundler hoists every `node:` import to the top, where each command would pay for them all. This import map
 * sends them through CommonJS modules, which load only when their importer does.
 */
function writeLazyImportMap(dir: string): string {
  const imports: Record<string, string> = { ...manifest.imports, ...commonJsNodemailer() };
  for (const [index, name] of builtinModules.entries()) {
    const specifier = name.startsWith("node:") ? name : `node:${name}`;
    imports[specifier] = `./${index}.cjs`;
    Deno.writeTextFileSync(
      join(dir, imports[specifier]),
      `module.exports = process.getBuiltinModule("${specifier}");`,
    );
  }
  const path = join(dir, "imports.json");
  Deno.writeTextFileSync(path, JSON.stringify({ imports }));
  return path;
}

/** Loading node:module takes as long as starting Deno, and all that is left to `require` is built in. */
function withoutNodeModule(code: string): string {
  return code.replace(
    /import \{ createRequire as (\w+) \} from "node:module";/,
    "const $1 = () => (name) => process.getBuiltinModule(name);",
  );
}

/** The bundler names each module's wrapper after its path, and every start would load those names. */
function withoutModuleNames(code: string): string {
  return code.replace(/(= __(?:esm|commonJS)\(\{\s+(?:async )?)"[^"\n]+"\(/g, "$1load(");
}

/** The modules that every command needs to read its arguments and its config. */
const START_UP =
  /^(src\/(util|model|template|triggers|config(?!\/hcl)|cli(?!\/commands))\/|.*\/(valibot|js-yaml|mustache)\/)/;
const DECLARATION = /^(?:async )?function\*? ?([\w$]+)\(.*\{\n(?:.*\n)*?\}$/gm;
const WRAPPER = /(= __(?:esm|commonJS)\(\{\s+)load(\(.*\{\n(?:.*\n)*? {2}\})(?=\n\}\);)/g;

/**
 * V8 compiles a function when it is first called, unless it stands in parentheses. Only what it compiles at once goes
 * into Deno's cache, which saves a seventh of each start.
 */
function withEagerStart(code: string): string {
  const hoisted: string[] = [];
  const modules = code.split(/^\/\/ (?=\S+\.[cm]?[jt]s$)/m).map((module) =>
    !START_UP.test(module) ? module : module
      .replace(WRAPPER, "$1load: (function$2)")
      .replace(DECLARATION, (declaration, name) => {
        hoisted.push(`var ${name} = (${declaration});\n`);
        return "";
      })
  );
  return hoisted.join("") + modules.join("// ");
}

/**
 * Halves the file, which every start reads and hashes. `deno bundle --minify` also rewrites syntax, and drops a
 * `using` whose variable is read once, and with it the release of a lock.
 */
async function compact(code: string): Promise<string> {
  const options = { format: "esm", minifyWhitespace: true, minifyIdentifiers: true } as const;
  // Deno 1 cannot parse `using`, and would not get as far as the version check.
  return (await transform(code, { ...options, supported: { using: false } }).finally(stop)).code;
}

/** One character past ASCII, left in a regular expression or a tagged template, makes Deno convert the whole file. */
function asAscii(code: string): string {
  return code.replace(/[\x80-\uffff]/g, unicodeEscape);
}

/** The code of `entry` and of all that it imports, on demand or not. */
function bundled(entry: string): Promise<string> {
  return inTempDir(async (dir) => {
    const draft = join(dir, "draft.js");
    await deno("bundle", "--import-map", writeLazyImportMap(dir), "-o", draft, entry);
    return withoutModuleNames(withoutNodeModule(await Deno.readTextFile(draft)));
  });
}

/** Writes all of bellhop as one executable script. */
export async function bundle(output: string): Promise<void> {
  const code = asAscii(await compact(withEagerStart(await bundled("main.ts"))));
  await inTempDir(async (dir) => {
    const draft = join(dir, "bellhop.js");
    await Deno.writeTextFile(draft, `#!/usr/bin/env -S ${launchLine("deno")}\n${VERSION_CHECK}${code}`);
    await Deno.chmod(draft, 0o755);
    await placeFile(draft, output);
  });
}

/** Writes the library as one module. It keeps its names, which a script's stack traces show. */
export async function bundleLibrary(output: string): Promise<void> {
  await Deno.writeTextFile(output, await bundled("src/mod.ts"));
}

if (import.meta.main) {
  const output = outputArgument("bundle", "dist/bellhop.js");
  await runScript(async () => {
    await bundle(output);
    console.log(`Wrote ${output}`);
  });
}
