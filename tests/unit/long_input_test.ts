// In quadratic time these inputs would take many minutes, so no clock is needed to tell.
import assert from "node:assert/strict";
import { parsePublication } from "../../src/cli/notify_params.ts";
import { parseEnvFile } from "../../src/config/env_file.ts";
import { expand } from "../../src/config/variables.ts";
import { parseYaml, YamlError } from "../../src/config/yaml.ts";
import { parseDuration } from "../../src/util/duration.ts";
import { parseTemplate } from "../../src/template/parse.ts";

const long = (piece: string) => piece.repeat(1_000_000 / piece.length);

Deno.test("a long template, duration, parameter or variable is read in linear time", () => {
  assert.throws(() => parseTemplate(`{{ env.A ${long(" ")}x }}`, "command"), /white space: TooLarge/);
  assert.throws(() => parseTemplate("/{{ env.A }}".repeat(1001), "webhook url"), /its values: TooLarge/);
  assert.equal(parseDuration(`${long("1")}!`), undefined);
  assert.throws(() => parsePublication(`event=a,b=${long("[")}`), /lack a closing/);
  assert.equal(expand(long("${A:-"), () => "set", assert.fail), long("${A:-"));
  assert.equal(parseEnvFile(`A=${long(" ")}x#`).fault?.[0], 1);
});

Deno.test("a very long value does not exhaust a pattern's stack", () => {
  const value = "a".repeat(16_000_000);
  assert.ok(parseEnvFile(`A="${value}"`).variables.get("A") === value);
  assert.ok(expand(`\${A:-${value}}`, () => undefined, assert.fail) === value);
  assert.equal(parseTemplate(`{{ env.A | default: "${value}" }}`, "webhook body").nodes.length, 1);
});

Deno.test("a long YAML file's faults are placed in linear time", () => {
  assert.throws(() => parseYaml(`a: 1\n${long("-")}`), YamlError);
  const count = 200_000;
  const { lineOf } = parseYaml("- a\r\n".repeat(count));
  for (let index = 0; index < count; index++) assert.equal(lineOf([index]), index + 1);
});
