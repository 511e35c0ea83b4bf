import { cpus } from "node:os";
import { parseArgs } from "node:util";
import { messageOf } from "../../src/util/errors.ts";
import { Workspace } from "../../tests/support/bellhop.ts";
import { argumentsOf, runScript } from "../deno.ts";
import { bellhopCommand, Site } from "./command.ts";
import { wholeNumber } from "./options.ts";
import { type Line, MISSED, tables } from "./report.ts";
import type { Bench, Row } from "./row.ts";
import { GROUPS } from "./rows/mod.ts";

const QUICK_DIVISOR = 20;

/** A name is that of a row or of a group. */
function chooseRows(names: string[]): Record<string, Row> {
  const rows: Record<string, Row> = Object.assign({}, ...Object.values(GROUPS));
  if (names.length === 0) return rows;
  const chosen = names.map((name) => {
    if (Object.hasOwn(GROUPS, name)) return GROUPS[name];
    if (Object.hasOwn(rows, name)) return { [name]: rows[name] };
    const known = Object.entries(GROUPS).map(([group, rows]) =>
      `\n  ${group}: ${Object.keys(rows).join(" ")}`
    );
    throw new Error(`there is no row named ${name}. The groups and their rows:${known.join("")}`);
  });
  return Object.assign({}, ...chosen);
}

const { values: { quick, runs }, positionals } = argumentsOf(
  "bench [ROW...] [--quick] [--runs N]",
  (args) =>
    parseArgs({
      args,
      options: { quick: { type: "boolean" }, runs: { type: "string" } },
      allowPositionals: true,
    }),
);

await runScript(async () => {
  const rows = chooseRows(positionals);
  using build = new Workspace();
  const bench: Bench = {
    runs: wholeNumber("--runs", runs ?? (quick ? "1" : "3")),
    size: (full) => quick ? Math.ceil(full / QUICK_DIVISOR) : full,
    newSite: () => new Site(command),
  };
  const command = await bellhopCommand(build.dir);
  // Deno parses a script that it has not cached, which costs that one run tens of megabytes.
  using firstRun = bench.newSite();
  await firstRun.run(["--version"]);

  const lines: Line[] = [];
  const troubles: string[] = [];
  for (const [name, row] of Object.entries(rows)) {
    console.error(`Measuring ${name}`);
    try {
      const measured = await row(bench);
      lines.push(...measured);
      if (measured.some(({ verdict }) => verdict === MISSED)) {
        troubles.push(`${name} missed what it must reach`);
      }
    } catch (error) {
      troubles.push(`${name} could not be measured: ${messageOf(error)}`);
    }
  }
  const machine = `${cpus().length} cores of ${
    cpus()[0].model
  }, ${Deno.build.target}, Deno ${Deno.version.deno}`;
  console.log(`Measured on ${machine}, with --runs ${bench.runs}${quick ? " --quick" : ""}.\n`);
  console.log(tables(lines).trimEnd());
  if (quick) console.log("\nStart-up outweighs the work at these sizes, so expect misses.");
  if (troubles.length > 0) throw new Error(troubles.join("\nerror: "));
});
