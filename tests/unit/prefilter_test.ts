import assert from "node:assert/strict";
import * as fc from "fast-check";
import { readListener } from "../../src/config/listeners.ts";
import { type Json, parseJson } from "../../src/util/json.ts";
import { notificationFrom } from "../../src/model/notification.ts";
import { accepts } from "../../src/listener/listener.ts";
import { prefilterFor } from "../../src/listener/prefilter.ts";
import { runs } from "../support/templates.ts";

const CONTEXT = { readsFile: true, defaultSource: () => "journal" as const };
const listenerOf = (keys: object) =>
  readListener({ event: "mars", ...keys } as Json, CONTEXT, (_path, message) => assert.fail(message))!;

Deno.test("the sieve drops the usual spellings of what nobody takes", () => {
  const isUnwanted = prefilterFor([listenerOf({ identifiers: { class: { in: ["od", "ai"] } } })]);
  for (
    const line of [
      '{"event_type":"mars","sequence":1,"identifier":{"class":"rd"},"payload":{"a":[1.50,{"b":null}]}}',
      '{"event_type": "mars", "payload": [], "identifier": {"class": "rd", "step": [1, 2]}}',
      '{"event_type":"venus","identifier":{"class":"od"}}',
    ]
  ) assert.ok(isUnwanted(line), line);
  assert.ok(!isUnwanted('{"event_type":"mars","identifier":{"class":"ai"}}'));
});

Deno.test("fuzz: the sieve drops no bad line, and none that a listener takes", async () => {
  const word = fc.constantFrom("od", "rd", "", "12", "012", "true", "null", "[12]", 'o"d', 12, true, null);
  const condition = fc.oneof(
    word,
    fc.array(word, { minLength: 1, maxLength: 2 }),
    fc.record({ ne: word }),
    fc.record({ glob: fc.constantFrom("o*", "*", "?d", "1?", "od") }),
    fc.record({ contains: fc.constantFrom("o", "od", 12), eq: word }, { requiredKeys: ["contains"] }),
    fc.record({ exists: fc.boolean(), eq: word }, { requiredKeys: ["exists"] }),
    fc.record({ gte: fc.constant("a"), eq: word }),
  );
  const listener = fc.oneof(
    fc.record({ identifiers: fc.record({ class: condition }) }),
    fc.record({ where: fc.record({ payload: condition }) }),
  ).map(listenerOf);
  const value = fc.oneof(word, fc.array(word, { maxLength: 2 }), fc.jsonValue({ maxDepth: 2 }));
  const valid = fc.record({
    event_type: fc.constantFrom("mars", "mars", "venus", ""),
    sequence: fc.oneof(fc.nat(), fc.nat(), value),
    identifier: fc.oneof({ arbitrary: fc.record({ class: value }), weight: 5 }, value),
    payload: value,
  }, { requiredKeys: ["event_type"] }).map((members) => JSON.stringify(members));
  const slip = fc.constantFrom("", ...',:"{}[] 0-.e\\\t', ", ", "\\u006f", ',"specversion":"1.0"');
  const damaged = fc.tuple(valid, fc.nat(), fc.nat(1), slip).map(([line, place, cut, text]) => {
    const at = place % line.length;
    return line.slice(0, at) + text + line.slice(at + cut);
  });
  const escaped = valid.map((line) => line.replaceAll('"od"', '"\\u006fd"'));
  const lines = fc.array(fc.oneof(valid, damaged, damaged, escaped), { minLength: 20, maxLength: 20 });

  let dropped = 0;
  await fc.assert(
    fc.property(fc.array(listener, { minLength: 1, maxLength: 2 }), lines, (listeners, lines) => {
      for (const line of lines.filter(prefilterFor(listeners))) {
        assert.equal(JSON.parse(line).specversion, undefined);
        const notification = notificationFrom(parseJson(line), 1);
        assert.ok(!listeners.some((each) => accepts(each, notification)), line);
        dropped++;
      }
    }),
    runs(1000),
  );
  assert.ok(dropped > 1000, `only ${dropped} were dropped`);
});
