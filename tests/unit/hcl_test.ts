import assert from "node:assert/strict";
import * as fc from "fast-check";
import { ParseError } from "../../src/config/document.ts";
import { ConfigError } from "../../src/config/error.ts";
import { parseManifest } from "../../src/config/hcl/manifest.ts";
import { lint } from "../../src/config/lint.ts";
import { load } from "../../src/config/load.ts";
import { isObject, stringify } from "../../src/util/json.ts";
import { Workspace } from "../support/bellhop.ts";
import { example } from "../support/examples.ts";
import { anyText, madeOf, runs } from "../support/templates.ts";

const valueOf = (written: string) => stringify(parseManifest(`x = ${written}`).data.x);

function faultOf(text: string): string {
  try {
    parseManifest(text);
  } catch (error) {
    if (error instanceof ParseError) return `${error.line}: ${error.message}`;
    throw error;
  }
  return "none";
}

Deno.test("HCL values read as their JSON, and numbers keep their digits", () => {
  for (
    const [written, json] of [
      ["[1, -2.50, 1e3, 007, 7615917337495251231,]", "[1,-2.50,1e3,7,7615917337495251231]"],
      ["[true, false, null, ${N:-2}]", '[true,false,null,"${N:-2}"]'],
      [String.raw`"\"\\\n\t\u00e9\U0001F525 # // /* %%{ %{code}"`, '"\\"\\\\\\n\\té🔥 # // /* %{ %{code}"'],
      ['{ a = 1, "b c": 2 /* , z = 0 */\n d-e = {} // f = 1\n 4 = [] }', '{"4":[],"a":1,"b c":2,"d-e":{}}'],
      ["{ __proto__ = 1 }", '{"__proto__":1}'],
      ['<<EOT\n  a\\n "b"\n\nEOT is not the end\n  EOT', '"  a\\\\n \\"b\\"\\n\\nEOT is not the end\\n"'],
      ["<<-EOT\r\n    a\r\n\r\n      b\r\n  EOT\r\n", '"a\\n\\n  b\\n"'],
      ["[<<A\nA\n, <<-B\nB\n]", '["",""]'],
    ]
  ) assert.equal(valueOf(written), json);
});

Deno.test("$${ is a literal ${ in a listener and an asset, and is kept for the variables of a service", () => {
  const { data } = parseManifest(`
    listeners { triggers { command = "echo $\${HOME} \${USER} $$" } }
    asset "a" { b = "$\${X}" }
    redis "a" { restart = "echo $\${HOME}" }
  `);
  assert.equal(data.listeners[0].triggers[0].command, "echo ${HOME} ${USER} $$");
  assert.equal(data.assets["a.b"].text, "${X}");
  assert.equal(data.services[0].restart, "echo $${HOME}");
});

Deno.test("a fault in HCL has its line and cause, and quotes no value", () => {
  const inService = (text: string) => `deployment "a" { ${text} }`;
  const expressions = [
    ...[
      "secret",
      "var.secret",
      "1 + 2",
      "1 -2",
      '"secret" == "b"',
      "true ? 1 : 2",
      "!true",
      "(1)",
      '["secret"][0]',
    ],
    ...["[for x in y : x]", "{ for k, v in y : k => v }", '"${lower("secret")}"', '"${var.secret}"'],
    ...['"${A + 1}"', '"%{ if secret }a%{ endif }"', "<<E\n${local.secret}\nE\n"],
  ];
  const faults = [
    ...expressions.map((value) => [inService(`host = ${value}`), "has an HCL expression"]),
    [inService('host = lower("secret")'), "calls an HCL function"],
    [inService('image = lower("secret")'), "calls an HCL function"],
    [inService('on_probe { failure { file = file("secret") } }'), "calls an HCL function"],
    ['asset "a" { b = templatefile("secret") }', "calls an HCL function"],
    ['a = "secret\nb = 1', "quote is not closed"],
    ['a = "se"cret"', "a quote inside it"],
    ['a = "C:\\secret"', "escape is not known"],
    ['a = "\\U00110000"', "escape is not known"],
    ["a = 10s", "must be in quotes"],
    ["a = 10.0.0.1", "must be in quotes"],
    ["a = {{pod}}", "must be in quotes"],
    ["a = 'secret'", "plain double quotes"],
    ["a = “secret”", "plain double quotes"],
    ["a =\nb = 1", "expected a value"],
    ["a: secret", "expected = or {"],
    ["a\nb = 1", "expected = or {"],
    ['a = ["secret" "b"]', "expected a comma"],
    ["a = <<E\nsecret\n", "heredoc is not closed"],
    ["/* secret\n", "comment is not closed"],
    ["a {\nb {\n}\n", "has no closing }"],
    ["}", "closes nothing"],
    ["\x1b[32ma = 1", "invisible character"],
    ["```hcl", "Markdown fence"],
    ["deployment {}", "needs a scope and a name"],
    ['deployment "a" "b" "secret" {}', "needs a scope and a name"],
    [inService('on_probe { failure "secret" {} }'), "takes none"],
    ["on_probe {}", "outside a service"],
    [inService("probes { liveness {} } readiness {}"), "readiness outside probes"],
    [inService('failure { url = "secret" }'), "failure outside on_probe"],
    ['recovery { url = "secret" }', "recovery outside on_probe"],
    [inService('on_deploy { failure { url = "secret" } on_probe {} }'), "on_probe inside a block"],
    [inService("resources { limits { probes {} } }"), "probes inside a block"],
    [`ingress "a" { ${inService("on_probe {}")} }`, "on_probe inside a block"],
    [`asset "a" { ${inService("probes {}")} }`, "probes inside a block"],
  ];
  for (const [text, cause] of faults) {
    const fault = faultOf(`# one\r\n/* two */\n${text}`);
    assert.ok(
      fault.startsWith("3: ") && fault.includes(cause) && !fault.includes("cret"),
      `${text}\n${fault}`,
    );
  }
});

Deno.test("HCL past a limit is refused, and below it is read in linear time", () => {
  for (const opener of ["[", "{a=", "f("]) {
    assert.match(faultOf(`a = ${opener.repeat(1e6)}`), /deeper than 100/);
  }
  assert.match(faultOf("a{".repeat(1e6)), /deeper than 100/);
  assert.match(faultOf(`a = [${"1,".repeat(2_000_001)}]`), /more than 2000000 values/);

  // In quadratic time these would take many minutes.
  const count = 200_000;
  const { lineOf } = parseManifest(`redis "a" { on_probe {\n${"failure {}\n".repeat(count)}} }`);
  for (let at = 0; at < count; at++) assert.equal(lineOf(["services", 0, "on_probe", "failure", at]), at + 2);
  for (const piece of ["\\n", "$${", "%{ ", "${A:-}", "aaaaaaaaaaaaaaaa"]) {
    assert.equal(faultOf(`redis "a" { host = "${piece.repeat(1e6)}" }`), "none");
  }
  assert.equal(faultOf(`a = <<-E\n${" b\n".repeat(count)}E\n${"/**/ #\n".repeat(count)}`), "none");
});

Deno.test("fuzz: any value, written as HCL in any layout, reads back the same", () => {
  const quote = (text: string) =>
    JSON.stringify(text).replace(/\\(.)/g, (all, char) => ({ b: "\\u0008", f: "\\u000c" })[char] ?? all);
  const text = anyText.filter((text) => !/[$%]\{/.test(text));
  const { value } = fc.letrec((tie) => ({
    value: fc.oneof(
      { maxDepth: 4 },
      text,
      fc.double({ noNaN: true, noDefaultInfinity: true }),
      fc.constantFrom(true, false, null),
      fc.array(tie("value"), { maxLength: 4 }),
      fc.dictionary(fc.oneof(text, fc.constantFrom("a", "b-c", "for", "null")), tie("value"), { maxKeys: 4 }),
    ),
  }));
  const GAPS = [" ", "\t", "\n", "\r\n", " # }\n", ' // "\n', " /* {\n */ "];
  fc.assert(
    fc.property(value, fc.gen(), (value, draw) => {
      const [gap, coin] = [() => GAPS[draw(fc.nat, GAPS.length - 1)], () => draw(fc.boolean)];
      const members = (object, inBlock: boolean) =>
        Object.entries(object).map(([key, item]) => {
          const name = /^[a-z][a-z-]*$/.test(key) && coin() ? key : quote(key);
          if (inBlock && isObject(item) && coin()) return `${name} {${gap()}${members(item, true)}}${gap()}`;
          return `${name} ${inBlock || coin() ? "=" : ":"} ${write(item)}${coin() ? "," : ""}${gap()}`;
        }).join("");
      const write = (value): string => {
        if (Array.isArray(value)) return `[${gap()}${value.map((item) => write(item) + gap()).join(",")}]`;
        if (isObject(value)) return `{${gap()}${members(value, false)}}`;
        return typeof value === "string" ? quote(value) : JSON.stringify(value);
      };
      const { data, repeated } = parseManifest(`http {${members({ value }, true)}}`);
      assert.equal(stringify(data), stringify({ http: { value } }));
      assert.deepEqual(repeated, []);
    }),
    runs(1000),
  );
});

Deno.test("fuzz: garbage, alone or in a manifest, loads or gives problems with a line and no secret", () => {
  using space = new Workspace();
  const manifest = Deno.readTextFileSync(example("services.hcl"));
  const garbage = madeOf([
    ...'{}[]()=:,."\\\n\r #$%-1a\0é',
    ...[
      "/*",
      "*/",
      "<<E\n",
      "<<-E\n",
      "\nE\n",
      "${",
      "null",
      "1.10",
      '"hunter2"',
      ' = "hunter2"',
      "file(",
      "\\u",
    ],
    ...[
      'redis "a" {',
      'asset "a" {',
      "probes {",
      "failure {",
      "pods {}",
      "ports = ",
      "services = ",
      "assets {",
      "__proto__",
    ],
  ], 6);
  const spliced = fc.tuple(fc.nat(manifest.length), fc.nat(20), garbage)
    .map(([at, cut, text]) => manifest.slice(0, at) + text + manifest.slice(at + cut));
  const env = () => "http://127.0.0.1:1/hunter2";
  fc.assert(
    fc.property(fc.oneof(garbage, spliced), (text) => {
      let problems;
      try {
        problems = lint(load({ files: [space.write("m.hcl", text)], env }), env);
      } catch (error) {
        if (!(error instanceof ConfigError)) throw error;
        problems = error.problems;
      }
      for (const { line, message } of problems) {
        assert.ok(line >= 1 && line <= text.split(/\r\n?|\n/).length, message);
        assert.doesNotMatch(message, /\/hunter2|"hunter2"/);
      }
    }),
    runs(2000),
  );
});
