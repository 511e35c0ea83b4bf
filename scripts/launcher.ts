import { launchLine } from "./bundle.ts";

const shellWord = (word: string): string => `'${word.replaceAll("'", `'\\''`)}'`;

/** A shell script that becomes Deno, so that signals and exit codes need no passing on. Takes shell words. */
function launcher(runtime: string, script: string, setUp = ""): string {
  return `#!/bin/sh
# Deno does not start for a user without a home, although it can do without its cache.
[ -n "$HOME$XDG_CACHE_HOME$DENO_DIR" ] || id -un >/dev/null 2>&1 || export DENO_DIR=/dev/null/deno
${setUp}${launchLine(`exec ${runtime}`)} ${script} "$@"
`;
}

/** The command for a Deno and a bundle whose paths are known. */
export const fixedLauncher = (runtime: string, script: string): string =>
  launcher(shellWord(runtime), shellWord(script));

// The names have a prefix because assigning to an inherited variable would change it for the triggers.
const FIND_DENO = `bellhop_self=$(command -p readlink -f -- "$0") || exit
# npm puts the deno package below this one or beside it, or beside one that holds it.
bellhop_dir=\${bellhop_self%/*}
until [ -f "$bellhop_dir/node_modules/deno/bin.cjs" ]; do
  if [ -z "$bellhop_dir" ]; then
    echo "error: bellhop needs the npm package deno. Install bellhop again, with --include=optional" >&2
    exit 1
  fi
  bellhop_dir=\${bellhop_dir%/*}
done
bellhop_deno=$bellhop_dir/node_modules/deno/deno
# The binary is there only if that package's install script has run. If not, its own command finds it.
[ -x "$bellhop_deno" ] ||
  bellhop_deno=$(node "\${bellhop_deno%/*}/bin.cjs" eval --no-config 'console.log(Deno.execPath())') || exit
`;

/** The npm package's command. The bundle has the same path, with `.js`. */
export const PACKAGE_LAUNCHER: string = launcher('"$bellhop_deno"', '"$bellhop_self.js"', FIND_DENO);
