import assert from "node:assert/strict";
import * as fc from "fast-check";
import { renderBody } from "../../src/template/body.ts";
import { jsonBodyWarning } from "../../src/template/body_lint.ts";
import { parseTemplate } from "../../src/template/parse.ts";
import { anyText, madeOf, runs, scopeOf } from "../support/templates.ts";

const TYPE = "application/json";

/** `@` is short for `notification.payload.`. */
const parse = (source: string) =>
  parseTemplate(source.replaceAll("@", "notification.payload."), "webhook body");
const body = (source: string, payload: unknown, type = TYPE) =>
  renderBody(parse(source), scopeOf(payload), type);

Deno.test("a comma that a section leaves before a bracket is dropped", () => {
  const payload = { l: ["a", "b"], none: [], rows: [[1, 2], []] };
  const cases = {
    '{"l": [{{#@l}}"{{ . }}",{{/@l}}]}': '{"l": ["a","b"]}',
    "[{{#@none}}1,{{/@none}}]": "[]",
    '{ {{#@l}}"{{.}}": 1, {{/@l}} }': '{ "a": 1, "b": 1  }',
    '{"a": 1,{{#@none}}"b": 2{{/@none}} }': '{"a": 1 }',
    "[{{#@rows}}[{{#.}}{{.}},{{/.}}],{{/@rows}}]": "[[1,2],[]]",
    "[\r\n{{#@l}}\r\n {{.}},\r\n{{/@l}}\r\n]": '[\r\n "a",\r\n "b"\r\n]',
    "[{{#@l}}{{.}},{{/@l}}{{ @none }}]": '["a","b",[]]',
    '["[{{#@l}}{{.}},{{/@l}}]"]': '["[a,b,]"]',
    "[1,]": "[1,]",
  };
  for (const [source, expected] of Object.entries(cases)) assert.equal(body(source, payload), expected);
  assert.equal(body("[{{#@l}}{{.}},{{/@l}}]", payload, "text/plain"), "[a,b,]");
});

Deno.test("no comma is dropped from a string, or from what a publisher sent", async () => {
  const pieces = [",", ",", "]", "}", " ", '"', "\\", "\n", "["];
  const published = fc.oneof(madeOf(pieces, 5), anyText);
  const blank = madeOf([" ", "\n", "\t"], 2);
  await fc.assert(
    fc.property(fc.array(published, { maxLength: 3 }), madeOf(pieces, 4), blank, (l, own, gap) => {
      // The last character keeps a backslash from escaping the tag that follows.
      const [lead, tail] = [`${own},`, `]${own},`];
      const [before, after] = [lead, tail].map((text) => JSON.stringify(text).slice(1, -1));
      const source = `{"quoted": [{{#@l}}"${before}{{.}}${after}",${gap}{{/@l}}${gap}],
        "bare": [{{#@l}}{{ . | json }}${gap},{{/@l}}],
        "inside": "${before}{{#@l}}{{.}}${before}{{/@l}}${after}",
        {{#@l}}"whole": {{ @l }},{{/@l}}${gap} }`;
      assert.deepEqual(JSON.parse(body(source, { l })), {
        quoted: l.map((item) => lead + item + tail),
        bare: l,
        inside: lead + l.map((item) => item + lead).join("") + tail,
        ...l.length > 0 && { whole: l },
      });
      assert.equal(jsonBodyWarning(parse(source), TYPE), undefined);
    }),
    runs(1000),
  );
});

Deno.test("join", () => {
  const payload = {
    "l": ["a", 1, null, [2], { b: 3 }],
    "one": "x",
    "none": null,
    "empty": [],
    "a|join": "key",
  };
  const cases = {
    '{{ @l | join: ", " }}': 'a, 1, null, [2], {"b":3}',
    "{{ @l|join:'' | truncate: 3 }}": "a1…",
    '{{ @one | join: "," }}<{{ @empty | join: "," }}>': "x<>",
    '{{ @none | join: "," | default: 1 }}{{ @gone | join: "," | default: 2 }}': "12",
    "{{ @a|join }}": "key",
  };
  for (const [source, expected] of Object.entries(cases)) {
    assert.equal(body(source, payload, "text/plain"), expected);
  }
  for (const argument of ["", ": 1", `: "${"-".repeat(101)}"`]) {
    assert.throws(() => parse(`{{ @l | join${argument} }}`), /bad_filter/);
  }
});

Deno.test("joined text stays text in a JSON body, even where it spells JSON", async () => {
  const source = '[{{ @l | join: "," }}, "{{ @l | join: "," }}", {{ @l | join: "," | json }}, ' +
    '{{ @l | join: "," | truncate: 9999 }}]';
  await fc.assert(
    fc.property(fc.array(fc.oneof(anyText, fc.json({ maxDepth: 1 })), { maxLength: 3 }), (l) => {
      assert.deepEqual(JSON.parse(body(source, { l })), Array(4).fill(l.join(",")));
    }),
    { ...runs(500), examples: [[["12"]], [['{"a":1', '"b":2}']]] },
  );
});

Deno.test("only a JSON body that can never be valid gets a warning", () => {
  const warning = (source: string, type = TYPE) => jsonBodyWarning(parse(source), type);
  for (
    const source of [
      '{ {{ @k }} : -{{ @n }}.5, "\\u00{{ @x }}": "{{ @a }}: {{ env.B | html }}"}',
      '{"a": {{#@x}}1{{/@x}}{{^@x}}null{{/@x}} }',
      '[{{#@l}}{"a": {{.}} }{{^last}},{{/last}}{{/@l}}]',
      "plain {{ @text }}",
    ]
  ) assert.equal(warning(source), undefined, source);
  for (
    const source of [
      '{"a": 1,}',
      "{'a': {{ @a }} }",
      '{"a": {{ @a }}',
      '{"a": "x\ny"}',
      "[{{ @a }} {{ @b }}]",
    ]
  ) {
    assert.match(warning(source)!, /^can never be valid JSON:/, source);
    assert.equal(warning(source, "text/plain"), undefined);
  }
  assert.match(warning('[{{#@l}}{"a" {{.}} },{{/@l}}]')!, /when the section notification.payload.l gives/);
});

Deno.test("last keeps the end of a list, and is a key where it has no number", () => {
  const payload = { l: [1, 2, 3], "a|last": 4 };
  assert.equal(
    body("[{{ @l | last: 2 }}, {{ @l | last: 9 }}, {{ @a|last }}]", payload),
    "[[2,3], [1,2,3], 4]",
  );
  assert.throws(() => parse("{{ @l | last: 0 }}"));
});
