import assert from "node:assert/strict";
import * as fc from "fast-check";
import { systemClock } from "../../src/util/clock.ts";
import { utf8 } from "../../src/util/text.ts";
import { Output } from "../../src/io/output.ts";
import { runProgram } from "../../src/io/process.ts";
import { Tail } from "../../src/io/tail.ts";
import { LineSplitter } from "../../src/sources/lines.ts";
import { madeOf, runs } from "../support/templates.ts";

Deno.test("lines are the same wherever the chunks are cut", async () => {
  await fc.assert(
    fc.property(madeOf([..."a\n\r🔥é"], 20), fc.integer({ min: 1, max: 9 }), (text, size) => {
      const [bytes, splitter] = [utf8(text), new LineSplitter()];
      const lines = [];
      for (let at = 0; at < bytes.length; at += size) {
        lines.push(...splitter.add(bytes.subarray(at, at + size)));
      }
      assert.deepEqual([...lines, ...splitter.end()], text.split("\n"));
    }),
    runs(1000),
  );
});

Deno.test("a tail holds the last 4096 bytes, however they came", async () => {
  await fc.assert(
    fc.property(fc.array(fc.nat(6000)), (sizes) => {
      const chunks = sizes.map((size, index) => `${index}abcdefg`.repeat(size).slice(0, size));
      const tail = new Tail();
      for (const chunk of chunks) tail.add(utf8(chunk));
      assert.equal(tail.text(), chunks.join("").slice(-4096));
    }),
    runs(200),
  );
});

Deno.test("output arrives whole and in order through short writes", async () => {
  const written: number[] = [];
  const output = new Output({
    isTerminal: () => false,
    write: (bytes) => (written.push(bytes[0]), Promise.resolve(1)),
  }, { buffered: true });
  for (const text of ["é", "b", "🔥"]) await output.write(text);
  await output.flush();
  assert.deepEqual(Uint8Array.from(written), utf8("éb🔥"));
});

Deno.test("after a failure, buffered output refuses the next write and unbuffered output tries again", async () => {
  for (const buffered of [true, false]) {
    let calls = 0;
    const write = ({ length }: Uint8Array) =>
      calls++ === 0 ? Promise.reject(new Error("full")) : Promise.resolve(length);
    const output = new Output({ isTerminal: () => false, write }, { buffered });
    output.write("a");
    await assert.rejects(output.flush(), /io: standard output: full/);
    const next = Promise.resolve(output.write("b"));
    await (buffered ? assert.rejects(next, /full/) : next);
    assert.equal(calls, buffered ? 1 : 2);
  }
});

Deno.test("a program whose time is already up is not started", async () => {
  const late = AbortSignal.abort(new Error("time is up"));
  await assert.rejects(runProgram({ argv: ["/bin/true"], env: {} }, systemClock, late), /time is up/);
});
