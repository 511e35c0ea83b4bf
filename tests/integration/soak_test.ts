import assert from "node:assert/strict";
import { cpSync } from "node:fs";
import { join } from "node:path";
import { ROOT, Workspace } from "../support/bellhop.ts";
import { runTask } from "../support/run_task.ts";

const SHORT_SOAK = ["soak", "--faults", "15"];

/** The listener loop, but each notification is acknowledged as soon as it is read. */
const HASTY_LOOP = `
import { runLoop as runSoundLoop } from "./sound_loop.ts";
export * from "./sound_loop.ts";
export function runLoop(source, ...rest) {
  const read = source.read.bind(source);
  source.read = async function* (...args) {
    for await (const batch of read(...args)) {
      for (const item of batch) item.ack();
      yield batch;
    }
  };
  return runSoundLoop(source, ...rest);
}`;

/** A listener that may park ignores `retry_for`. */
const IMPATIENT_OWNER = `
import { listenerOwner as soundOwner } from "./sound_owner.ts";
export * from "./sound_owner.ts";
export function listenerOwner(listener, id) {
  const triggers = listener.triggers.map((spec) => ({ ...spec, settings: { ...spec.settings, retry_for: undefined } }));
  return soundOwner(listener.onFailure === "park" ? { ...listener, triggers } : listener, id);
}`;

/** A group leaves out its odd members, and lists the others twice. */
const CARELESS_GROUPS = `
import { notificationOf as soundNotification } from "./sound_closed.ts";
export * from "./sound_closed.ts";
export function notificationOf(closed, members) {
  const notification = soundNotification(closed, members);
  const { group } = notification;
  group.items = group.items.flatMap((item) => item.payload.n % 2 ? [] : [item, item]);
  return notification;
}`;

Deno.test("a short soak loses nothing, and with retry_for parks nothing", async () => {
  const { code, stdout, stderr } = await runTask(SHORT_SOAK);
  assert.equal(code, 0, stdout + stderr);
  assert.match(stdout, /^\| All +\| [1-9][\d,]* +\| [\d,]+ +\| 0 /m);
  for (const outage of ["Connections refused", "503", "429 with `Retry-After`", "500", "No answer"]) {
    assert.match(stdout, new RegExp(`^\\| ${outage} +\\| [1-9]`, "m"));
  }
});

Deno.test("the soak fails when the cursor is moved too early, a delivery does not wait, or a group is wrong", async () => {
  using copy = new Workspace();
  for (const name of ["src", "main.ts", "deno.json", "deno.lock"]) {
    cpSync(join(ROOT, name), copy.path(name), { recursive: true });
  }
  copy.write("src/listener/sound_loop.ts", copy.read("src/listener/loop.ts"));
  copy.write("src/listener/loop.ts", HASTY_LOOP);
  copy.write("src/delivery/sound_owner.ts", copy.read("src/delivery/owner.ts"));
  copy.write("src/delivery/owner.ts", IMPATIENT_OWNER);
  copy.write("src/listener/groups/sound_closed.ts", copy.read("src/listener/groups/closed.ts"));
  copy.write("src/listener/groups/closed.ts", CARELESS_GROUPS);
  const bundling = await copy.spawn([Deno.execPath(), "bundle", "--output", "hasty.js", "main.ts"]).exit();
  assert.equal(bundling.code, 0, bundling.stderr);

  const env = { BELLHOP_BIN: copy.path("hasty.js") };
  const { code, stderr } = await runTask([...SHORT_SOAK, "--patience", "1"], env);
  assert.equal(code, 1);
  assert.match(stderr, /^error: Aviso.*: \d+ lost/m);
  assert.match(stderr, /^error: HTTP.*: \d+ lost/m);
  assert.match(stderr, /^error: `retry_for`.*: \d+ given up/m);
  assert.match(stderr, /^error: `retry_for`.*: \d+ out of order/m);
  for (const source of ["HTTP", "Aviso"]) {
    assert.match(stderr, new RegExp(`^error: Groups: ${source}.*: \\d+ lost`, "m"));
    assert.match(stderr, new RegExp(`^error: Groups: ${source}.*: \\d+ arrived that were never sent`, "m"));
  }
});
