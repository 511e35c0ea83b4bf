import assert from "node:assert/strict";
import { loadConfig, type Notification, Trigger, TriggerFailed, watch } from "../../src/mod.ts";
import { dropAfter } from "../support/aviso/faults.ts";
import { CONFIG_FILE, Scene, STATE_FILE } from "../support/aviso/scene.ts";
import { ROOT, until } from "../support/bellhop.ts";

const MARS = { event: "mars", identifiers: { class: "od" } };

const sequencesOf = (stream: AsyncIterable<Notification>) =>
  Array.fromAsync(stream, ({ sequence }) => sequence);

function optionsFor(scene: Scene) {
  return { baseUrl: scene.aviso.url, stateFile: scene.path(STATE_FILE), dataDir: scene.path("data") };
}

Deno.test("watch yields each notification after its triggers, across a reconnect", async () => {
  await using scene = await Scene.create({ authorization: "Bearer t" });
  scene.aviso.generate(3);
  scene.aviso.inject("watch", dropAfter(1));
  const steps: string[] = [];
  const triggers = [Trigger.fn(({ sequence }) => void steps.push(`trigger ${sequence}`))];
  const options = { baseUrl: scene.aviso.url, auth: { token: "t" }, from: 1 };
  for await (const { sequence } of watch({ ...MARS, triggers }, options)) {
    if (steps.push(`loop ${sequence}`) === 4) break;
  }
  assert.deepEqual(steps, ["trigger 2", "loop 2", "trigger 3", "loop 3"]);
  await until(() => scene.aviso.live.length === 0);
});

Deno.test("a loop body that throws gets its notification again, from a cursor that the command shares", async () => {
  await using scene = await Scene.create();
  scene.aviso.generate(3);
  scene.saveCursor(0);
  await assert.rejects(async () => {
    for await (const { sequence } of watch(MARS, optionsFor(scene))) {
      if (sequence === 2) throw new Error("mine");
    }
  }, /mine/);
  assert.equal(scene.cursor, 1);
  assert.deepEqual(await sequencesOf(watch(MARS, { ...optionsFor(scene), once: true })), [2, 3]);
  scene.aviso.publish();
  assert.deepEqual(await scene.once(), [4]);
});

Deno.test("a failed trigger throws TriggerFailed and holds the cursor", async () => {
  await using scene = await Scene.create();
  scene.aviso.generate(3);
  const triggers = [Trigger.fn(({ sequence }) => assert.notEqual(sequence, 2))];
  await assert.rejects(
    sequencesOf(watch({ ...MARS, triggers }, { ...optionsFor(scene), from: 0 })),
    TriggerFailed,
  );
  assert.equal(scene.cursor, 1);
});

Deno.test("an aborted watch ends quietly, and counts the notification that was in hand", async () => {
  await using scene = await Scene.create();
  scene.aviso.generate(3);
  const stop = new AbortController();
  for await (const _ of watch(MARS, { ...optionsFor(scene), from: 0, signal: stop.signal })) stop.abort();
  assert.equal(scene.cursor, 1);
  assert.deepEqual(await sequencesOf(watch(MARS, { ...optionsFor(scene), signal: stop.signal })), []);
});

Deno.test("watch takes a listener from loadConfig, and a date to start at", async () => {
  await using scene = await Scene.create();
  for (const size of [1, 0, 1]) scene.aviso.publish({ payload: `{"size":${size}}` });
  scene.configureListener({ where: { "payload.size": { gt: 0 } }, triggers: [] });
  const { listeners: [listener] } = await loadConfig(scene.path(CONFIG_FILE));
  const options = { baseUrl: scene.aviso.url, from: new Date("2026-06-01T12:00:01Z"), once: true };
  assert.deepEqual(await sequencesOf(watch(listener, options)), [3]);
});

Deno.test("watch warns of a filter key that the server would ignore", async () => {
  await using scene = await Scene.create();
  const warnings: string[] = [];
  const options = { baseUrl: scene.aviso.url, once: true, onWarning: (text: string) => warnings.push(text) };
  await sequencesOf(watch({ event: "mars", identifiers: { clas: "od" } }, options));
  assert.match(warnings.join(), /ignores the filter clas/);
});

Deno.test("watch refuses bad options by name", async () => {
  await using scene = await Scene.create();
  for (const from of [-1, 1.5, new Date(NaN)]) {
    await assert.rejects(
      sequencesOf(watch(MARS, { baseUrl: scene.aviso.url, from, once: true })),
      /from must be/,
    );
  }
  await assert.rejects(sequencesOf(watch(MARS, { baseUrl: "aviso" })), /baseUrl must be/);
});

Deno.test("a script that leaves the loop exits by itself", async () => {
  await using scene = await Scene.create();
  scene.aviso.publish();
  scene.write(
    "script.ts",
    `import { watch } from "${ROOT}/src/mod.ts";
    const options = { baseUrl: "${scene.aviso.url}", stateFile: "state.json", from: 0 };
    for await (const { sequence } of watch({ event: "mars" }, options)) { console.log(String(sequence)); break; }`,
  );
  await using script = scene.spawn([
    Deno.execPath(),
    "run",
    "-A",
    "--config",
    `${ROOT}/deno.json`,
    "script.ts",
  ]);
  assert.deepEqual(await script.exit(), { code: 0, stdout: "1\n", stderr: "" });
});

Deno.test("watch yields closed groups, and its cursor stays before an open one", async () => {
  await using scene = await Scene.create();
  scene.configureListener({ group: { max: 2 }, triggers: [] });
  scene.aviso.generate(5);
  scene.saveCursor(0);
  const [listener] = loadConfig(scene.path(CONFIG_FILE)).listeners;
  const stop = new AbortController();
  for await (const { sequence } of watch(listener, { ...optionsFor(scene), signal: stop.signal })) {
    if (sequence === 4) stop.abort();
  }
  assert.equal(scene.cursor, 4);
  const rest = await Array.fromAsync(watch(listener, { ...optionsFor(scene), once: true }));
  assert.deepEqual(rest.map(({ sequence, group }) => [sequence, group?.reason]), [[5, "end"]]);
  assert.equal(scene.cursor, 5);
});
