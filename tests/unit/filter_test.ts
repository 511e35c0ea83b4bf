import assert from "node:assert/strict";
import * as fc from "fast-check";
import { compileCondition } from "../../src/model/filter.ts";
import { compileGlob } from "../../src/model/glob.ts";
import { type Json, parseJson } from "../../src/util/json.ts";
import { madeOf, runs } from "../support/templates.ts";

Deno.test("glob, contains and exists", () => {
  const cases: [Json, (Json | undefined)[], (Json | undefined)[]][] = [
    [{ glob: "refs/tags/*" }, ["refs/tags/", "refs/tags/a/\nb"], ["x/refs/tags/a", "Refs/tags/a", undefined]],
    [{ glob: "*" }, ["", 0, false], [null, [], {}, undefined]],
    [{ glob: ["5??", "*.10"] }, [503, "5🔥x", parseJson("1.10")], [50, 5030, "1x10"]],
    [{ glob: "v[0-9][!a-c-]" }, ["v1d"], ["vxd", "v1b", "v1-"]],
    [{ glob: "\\[a]\\*[]](.+)$\\" }, ["[a]*](.+)$\\"], ["[a]x](.+)$\\"]],
    [{ contains: "bug" }, ["a bug!", ["x", "bug"]], ["Bug", ["bugs"], { bug: 1 }, null, undefined]],
    [{ contains: 12 }, ["x123", ["12"], [12]], [123, [123]]],
    [{ exists: true }, [null, "", false], [undefined]],
    [{ exists: false }, [undefined], [null, 0]],
    [{ exists: true, ne: null }, [0], [null, undefined]],
  ];
  for (const [written, passing, failing] of cases) {
    assert.deepEqual([...passing, ...failing].filter(compileCondition(written)), passing);
  }
});

Deno.test("their bad operands are refused", () => {
  const cases: [Json, RegExp][] = [
    [{ glob: [] }, /needs glob/],
    [{ glob: null }, /needs glob/],
    [{ glob: "[a" }, /unclosed/],
    [{ glob: "a[]" }, /unclosed/],
    [{ glob: "[z-a]" }, /backwards/],
    [{ glob: "?".repeat(1001) }, /1,000/],
    [{ contains: ["a"] }, /needs contains/],
    [{ exists: "no" }, /needs exists/],
  ];
  for (const [written, message] of cases) assert.throws(() => compileCondition(written), message);
});

Deno.test("a glob agrees with the regular expression that spells it", async () => {
  await fc.assert(
    fc.property(
      madeOf(["a", "b", "🔥", "*", "*", "?", "[ab]", "[^a]"], 5),
      madeOf([..."ab🔥\n"], 6),
      (glob, text) => {
        const regex = new RegExp(`^${glob.replaceAll("?", ".").replaceAll("*", ".*")}$`, "su");
        assert.equal(compileGlob(glob)(text), regex.test(text));
      },
    ),
    runs(5000),
  );
});

// With backtracking these would take years, so no clock is needed to tell.
Deno.test("a glob takes linear time", () => {
  const text = "a".repeat(2_000_000);
  for (const glob of [`${"*a".repeat(20)}*b`, `${"*a?".repeat(20)}b*`, "*[a-c]*[a-c]*[!a]"]) {
    assert.equal(compileGlob(glob)(text), false);
  }
});
