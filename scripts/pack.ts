import { join } from "node:path";
import { VERSION } from "../src/model/version.ts";
import { inTempDir, outputArgument, placeFile, ROOT, run, runScript } from "./deno.ts";
import { buildPackage } from "./package.ts";

const output = outputArgument("pack", `dist/bellhop-${VERSION}.tgz`);

await runScript(async () => {
  await inTempDir(async (dir) => {
    const [root, tarball] = [join(dir, "package"), join(dir, "package.tgz")];
    await buildPackage(root);
    for (const name of ["package.json", "README.md"]) await placeFile(join(ROOT, name), join(root, name));
    await run("tar", "-czf", tarball, "-C", dir, "package");
    await placeFile(tarball, output);
  });
  console.log(`Wrote ${output}`);
});
