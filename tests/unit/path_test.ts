import assert from "node:assert/strict";
import * as fc from "fast-check";
import { readListener } from "../../src/config/listeners.ts";
import { parseQuery } from "../../src/history/query.ts";
import { accepts } from "../../src/listener/listener.ts";
import { parseNotificationPath } from "../../src/model/notification.ts";
import { parsePath, valueAtPath } from "../../src/model/path.ts";
import { parseTemplate } from "../../src/template/parse.ts";
import { renderText } from "../../src/template/render.ts";
import type { Json } from "../../src/util/json.ts";
import { anyText, madeOf, runs, scopeOf } from "../support/templates.ts";

const nested = (keys: string[], leaf: Json) =>
  keys.reduceRight<Json>((value, key) => ({ [key]: value }), leaf);
const text = (source: string, payload: unknown) =>
  renderText(parseTemplate(source, "webhook body"), scopeOf(payload));
const listenerOf = (keys: object) =>
  readListener(
    { event: "mars", ...keys } as Json,
    { readsFile: true, defaultSource: () => "journal" },
    (_path, message) => assert.fail(message),
  )!;

Deno.test("a path's keys", () => {
  const cases = {
    "a.0.b": ["a", "0", "b"],
    "a[0][1].b": ["a", "0", "1", "b"],
    'a["b.c"].d': ["a", "b.c", "d"],
    "a['b.\"c']": ["a", 'b."c'],
    'a.["..\\"]\\u00e9"][""]': ["a", '.."]é', ""],
    '[0]["a"]': ["0", "a"],
    "user[name].tags[]": ["user[name]", "tags[]"],
    'a[0]b.c["\\x"]': ["a[0]b", 'c["\\x"]'],
  };
  for (const [written, keys] of Object.entries(cases)) assert.deepEqual(parsePath(written)?.keys, keys);
  for (const written of ["", ".a", "a.", "a..b", "a[0]."]) assert.equal(parsePath(written), undefined);
  for (const written of ["notification", "body.a", "sequence[0]", "payloads[0]"]) {
    assert.equal(parseNotificationPath(written), undefined);
  }
  assert.equal(parseNotificationPath("notification.payload.a")?.text, "payload.a");
});

Deno.test("quotes reach any key, in a template, a filter and a query", async () => {
  const key = fc.oneof(anyText, madeOf([" | json", "|html", '"]', '["', ".", "=", "\\"]));
  await fc.assert(
    fc.property(fc.array(key, { minLength: 1, maxLength: 3 }), (keys) => {
      const path = `payload${keys.map((key) => `[${JSON.stringify(key)}]`).join("")}`;
      const payload = nested(keys, "<");
      const inTag = path.replace(
        /[{}\ufdd0]/g,
        (char) => `\\u${char.charCodeAt(0).toString(16).padStart(4, "0")}`,
      );
      assert.equal(text(`{{ notification.${inTag} | html }}`, payload), "&lt;");
      assert.ok(accepts(listenerOf({ where: { [path]: "<" } }), scopeOf(payload).notification!));
      const [where] = parseQuery((name) => name === "where" ? [`${path}=a=b`] : [], 0).where!;
      assert.deepEqual([where.path.keys, where.value], [["payload", ...keys], "a=b"]);
    }),
    runs(500),
  );
});

Deno.test("names between dots reach keys of just those names, whatever brackets they hold", async () => {
  const name = madeOf(["a", "[0]", "[", "]", '["', '"]', "['a']", "[]", "*", " "], 4).filter(Boolean);
  await fc.assert(
    fc.property(fc.array(name, { minLength: 1, maxLength: 3 }), (keys) => {
      assert.equal(valueAtPath(nested(keys, 1), parsePath(keys.join("."))!), 1);
    }),
    runs(1000),
  );
  const form = { "items[0]": null, "items": ["list"] };
  assert.equal(
    text("{{ notification.payload.items[0] }} {{ notification.payload['items'][0] }}", form),
    "null list",
  );
});

Deno.test("brackets work on a section and on its items", () => {
  const payload = { "a.b": [{ labels: { "k8s.io/app": "web" }, "x.y": 1 }], "rows": [[1, 2], [3, 4]] };
  const list = 'notification.payload["a.b"]';
  assert.equal(text(`{{#${list}}}{{ labels["k8s.io/app"] }}{{ ["x.y"] }}{{/${list}}}`, payload), "web1");
  assert.equal(text("{{#notification.payload.rows}}{{ [1] }}{{/notification.payload.rows}}", payload), "24");
});

Deno.test("a listener's identifier is a whole name, or else a path", () => {
  const takes = (name: string, identifier: object) =>
    accepts(
      listenerOf({ identifiers: { [name]: 1 } }),
      { ...scopeOf(null).notification!, identifier } as never,
    );
  assert.ok(takes("a.b", { "a.b": 1, "a": { b: 2 } }));
  assert.ok(!takes("a.b", { "a.b": 2, "a": { b: 1 } }));
  assert.ok(takes("a..b", { "a..b": 1 }));
  assert.ok(takes('a["b.c"][0]', { a: { "b.c": [1] } }));
});

Deno.test("a long path is read in linear time", () => {
  for (const piece of ['["', "['", "[0]", '["\\"', "[1"]) assert.ok(parsePath(`a${piece.repeat(200_000)}`));
});
