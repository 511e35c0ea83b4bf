import assert from "node:assert/strict";
import * as fc from "fast-check";
import { type Checkpoint, Progress } from "../../src/model/progress.ts";
import type { Item } from "../../src/model/source.ts";
import { runs } from "../support/templates.ts";

/** In each run, "read" takes one more notification, and a number finishes one of those that are open. */
const lives = fc.array(
  fc.array(fc.oneof(fc.constant("read" as const), fc.nat()), { maxLength: 40, size: "max" }),
);
const gaps = fc.array(fc.integer({ min: 1, max: 3 }), { maxLength: 40, size: "max" });

Deno.test("over any stops and any order of finishing, each notification is finished exactly once", async () => {
  await fc.assert(
    fc.asyncProperty(gaps, lives, (gaps, lives) => {
      let last = 0;
      const stream = gaps.map((gap) => ({
        event_type: "e",
        sequence: last += gap,
        identifier: {},
        payload: null,
      }));
      const finished = new Set<unknown>();
      let saved: Checkpoint = { cursor: 0 };
      const unread = () => stream.filter(({ sequence }) => sequence > saved.cursor);
      for (const steps of lives) {
        const [progress, ahead, open] = [new Progress(saved), unread(), [] as Item[]];
        for (const step of steps) {
          if (step === "read") open.push(...progress.track(ahead.splice(0, 1), () => {}));
          else if (open.length > 0) {
            const [{ notification, ack }] = open.splice(step % open.length, 1);
            finished.add(notification);
            ack();
          }
          assert.ok(progress.checkpoint()!.cursor >= saved.cursor);
          saved = progress.checkpoint()!;
          const resumed = new Progress(saved).track(unread(), () => {}).map(({ notification }) =>
            notification
          );
          assert.deepEqual(resumed, stream.filter((each) => !finished.has(each)));
        }
      }
    }),
    runs(200),
  );
});
