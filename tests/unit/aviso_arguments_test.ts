import assert from "node:assert/strict";
import * as fc from "fast-check";
import { parseIdentifierFlags, parsePublication } from "../../src/cli/notify_params.ts";
import { UsageError } from "../../src/util/errors.ts";
import { parsePosition } from "../../src/model/position.ts";
import { runs } from "../support/templates.ts";

Deno.test("notify parameters are read as Aviso reads them", () => {
  const cases = {
    "step=12": { step: "12" },
    " a = b ,, c=d=e, ": { a: "b", c: "d=e" },
    "a=": { a: "" },
    'a="1,2",b="x\\",y"': { a: "1,2", b: 'x\\",y' },
    'a=[1,[2,"]"]],b={"c":"d,e"}': { a: [1, [2, "]"]], b: { c: "d,e" } },
    'a:=12,b:="12",c:=null': { a: 12, b: "12", c: null },
  };
  for (const [params, identifier] of Object.entries(cases)) {
    assert.deepEqual(parsePublication(`event=mars,${params}`), { event_type: "mars", identifier });
  }
  assert.equal(parsePublication("data=null,event=mars").payload, null);
});

Deno.test("bad notify parameters are wrong usage", () => {
  for (
    const rest of [
      "a=1,a=2",
      "event=b",
      "a=[1",
      "a=1]",
      "a=[}",
      'a="1',
      "a",
      "=1",
      ":=1",
      "a:=",
      "a=[x]",
      "data=",
    ]
  ) {
    assert.throws(() => parsePublication(`event=mars,${rest}`), UsageError, rest);
  }
  for (const params of ["", "event=", "event:=1"]) assert.throws(() => parsePublication(params), UsageError);
  for (const flag of ["event=a", "data=1", "class=rd"]) {
    assert.throws(() => parsePublication("event=mars,class=od", [flag]), UsageError, flag);
  }
});

Deno.test("--identifier keeps its text exactly", async () => {
  await fc.assert(
    fc.property(fc.string({ unit: "binary" }), (text) => {
      assert.deepEqual(parseIdentifierFlags([` key =${text}`]), { key: text });
    }),
    runs(2000),
  );
});

Deno.test("any JSON survives as data and as an identifier", async () => {
  const key = fc.constantFrom("a", "__proto__", "constructor", "é 1");
  await fc.assert(
    fc.property(key, fc.json(), fc.json(), (name, value, data) => {
      const parsed = parsePublication(`${name}:=${value},data=${data},event=mars`);
      assert.equal(
        JSON.stringify(parsed),
        `{"event_type":"mars","identifier":{"${name}":${value}},"payload":${data}}`,
      );
    }),
    runs(2000),
  );
});

Deno.test("arbitrary parameters give a publication or a usage error", async () => {
  const piece = fc.constantFrom(...'{}[]",=:\\ a1é', "data=", "b=", ",c:=");
  const outcomes = new Set();
  await fc.assert(
    fc.property(fc.array(piece), (pieces) => {
      try {
        outcomes.add(parsePublication(`event=mars,${pieces.join("")}`).event_type);
      } catch (error) {
        assert.ok(error instanceof UsageError);
        outcomes.add("refused");
      }
    }),
    runs(2000),
  );
  assert.deepEqual(outcomes, new Set(["mars", "refused"]));
});

Deno.test("--from takes a sequence or one of Aviso's UTC forms", () => {
  assert.deepEqual(parsePosition("20260601"), { sequence: 20260601 });
  assert.deepEqual(parsePosition("18446744073709551615"), { sequence: 18446744073709551615n });
  const dates = {
    "2026-06-01": "00:00:00.000000",
    "2026-06-01 12:30": "12:30:00.000000",
    "2026-06-01 12:30:45": "12:30:45.000000",
    "2026-06-01T12:30:45": "12:30:45.000000",
    "2026-06-01T12:30:45Z": "12:30:45.000000",
    "2026-06-01T12:30:45.5Z": "12:30:45.500000",
    "2026-06-01T12:30:45.123456789Z": "12:30:45.123456",
  };
  for (const [text, time] of Object.entries(dates)) {
    assert.deepEqual(parsePosition(text), { date: `2026-06-01T${time}Z` });
  }
  for (
    const text of [
      "",
      "+42",
      " 42",
      "18446744073709551616",
      "2026-02-30",
      "2026-06-01T12:00:00+02:00",
      "today",
    ]
  ) {
    assert.equal(parsePosition(text), undefined, text);
  }
});
