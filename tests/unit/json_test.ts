import assert from "node:assert/strict";
import { stringify } from "../../src/util/json.ts";

Deno.test("objects that share a first key are each written with their own keys", () => {
  const objects = [{ b: 1, a: 2 }, { b: 1, c: 2 }, { b: 1 }, {}, { b: { b: -0, 10: 1, 9: 2 }, a: 1e21 }];
  assert.equal(
    stringify(objects),
    '[{"a":2,"b":1},{"b":1,"c":2},{"b":1},{},{"a":1e+21,"b":{"10":1,"9":2,"b":0}}]',
  );
});
