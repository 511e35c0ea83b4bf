import assert from "node:assert/strict";
import type { Connection } from "../support/aviso/connection.ts";
import { reply, scripted } from "../support/aviso/faults.ts";
import { notificationFrame } from "../support/aviso/frames.ts";
import { logged, range, Scene, sequences, stopAfter } from "../support/aviso/scene.ts";

/** Makes the next replay open, and then say nothing until the test speaks for it. */
function silentReplay(scene: Scene): Promise<Connection> {
  return new Promise((resolve) => {
    scene.aviso.inject(
      "replay",
      scripted((connection) => {
        connection.send(connection.frames.replayStarted({ from_sequence: null, from_date: null }));
        resolve(connection);
      }),
    );
  });
}

/** A cursor of 3, and a server that has since restarted and counted to 5. */
async function restartedScene(): Promise<Scene> {
  const scene = await Scene.create({ version: "0.13" });
  scene.aviso.generate(3);
  await scene.once(["--from", "0"]);
  scene.aviso.restart();
  scene.aviso.generate(5);
  return scene;
}

Deno.test("a silent check for a restart holds up no delivery, and is heeded when it answers", async () => {
  await using scene = await restartedScene();
  const check = silentReplay(scene);
  await using running = await scene.listen();
  await running.waitForStdout('"sequence":5,');
  const [first] = scene.aviso.store.read("mars", {});
  (await check).send(notificationFrame("replay", first));
  await running.waitForStdout('"sequence":3,');
  assert.deepEqual(await stopAfter(running, scene.aviso.publish()), [4, 5, ...range(1, 6)]);
});

Deno.test("a check that a stop cut short is made up for by the next run", async () => {
  await using scene = await restartedScene();
  silentReplay(scene);
  await using running = await scene.listen();
  assert.deepEqual(await stopAfter(running, 5), [4, 5]);
  assert.deepEqual(await scene.once(), range(1, 5));
});

Deno.test("--once delivers at once, and waits for the check before it exits", async () => {
  await using scene = await restartedScene();
  scene.aviso.inject("replay", {});
  const check = silentReplay(scene);
  await using running = scene.start(["listen", "--once"]);
  await running.waitForStdout('"sequence":5,');
  (await check).drop();
  const { code, stdout, stderr } = await running.exit();
  assert.equal(code, 0, stderr);
  assert.deepEqual(sequences(stdout), [4, 5, ...range(1, 5)]);
});

for (const kind of ["is silent", "fails", "is refused"]) {
  Deno.test(`a hole holds up no delivery when its replay ${kind}`, async () => {
    await using scene = await Scene.create({ version: "0.13" });
    scene.configureListener({ identifiers: {} });
    await using running = await scene.listen();
    scene.aviso.publish();
    await running.waitForStdout('"sequence":1,');
    if (kind === "is silent") silentReplay(scene);
    else scene.aviso.inject("replay", reply(kind === "fails" ? 502 : 403));
    scene.aviso.store.counter = 4;
    assert.deepEqual(await stopAfter(running, scene.aviso.publish()), [1, 5]);
    assert.equal(scene.aviso.requestsTo("watch").length, kind === "is refused" ? 1 : 2);
    assert.deepEqual(logged(running.stderr, "client.stream.backfilled"), []);
  });
}

Deno.test("a filtered listener that keeps up asks for no replay", async () => {
  await using scene = await Scene.create({ version: "0.13" });
  await using running = await scene.listen();
  for (const _ of range(1, 3)) {
    scene.aviso.publish({ identifier: { class: "rd" } });
    await running.waitForStdout(`"sequence":${scene.aviso.publish()},`);
  }
  assert.deepEqual(scene.aviso.requestsTo("replay"), []);
});
