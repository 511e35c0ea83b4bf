// Habits of Aviso's users that its documentation does not mention. tests/aviso checks each against Aviso itself.
import assert from "node:assert/strict";
import { assertFails, Scene, sequences } from "../support/aviso/scene.ts";
import { lines, run } from "../support/bellhop.ts";

async function replayed(scene: Scene, ...args: string[]): Promise<number[]> {
  const { code, stdout, stderr } = await scene.run(["replay", ...args]);
  assert.equal(code, 0, stderr);
  return sequences(stdout);
}

Deno.test("replay echoes for a listener without triggers, and --event beats --listener", async () => {
  await using scene = await Scene.create();
  scene.aviso.generate(2);
  scene.configureListener({ triggers: [] });
  assert.deepEqual(await replayed(scene, "--from", "0"), [1, 2]);
  const inline = ["--event", "mars", "--identifiers", "{}"];
  assert.deepEqual(await replayed(scene, "--from", "1", "--listener", "other", ...inline), [2]);
});

Deno.test("a time needs no leading zeros", async () => {
  await using scene = await Scene.create();
  await replayed(scene, "--from", "2026-6-1 6:5");
  await replayed(scene, "--from", "2026-6-10T1:2:3.5Z");
  assert.deepEqual(scene.aviso.requestsTo("replay").map(({ body }) => body!.from_date), [
    "2026-06-01T06:05:00.000000Z",
    "2026-06-10T01:02:03.500000Z",
  ]);
});

Deno.test("a flag after the command replaces one before it, and -c takes =", async () => {
  await using scene = await Scene.create();
  for (const name of ["a", "b"]) scene.write(name, { state_file: `/${name}.json` });
  const { stdout } = await scene.run(["-c", "a", "config", "dump", "-c=b"]);
  assert.equal(JSON.parse(stdout).state_file, "/b.json");
  assertFails(await scene.run(["config", "dump", "-c", "a", "-c", "b"]), 2, /-c is given twice/);
});

Deno.test("a group of commands has help as a command", async () => {
  assert.match((await run(["schema", "help"])).stdout, /^Usage: bellhop schema COMMAND/m);
  assert.match((await run(["schema", "help", "get"])).stdout, /^Usage: bellhop schema get/m);
});

Deno.test("an optional trigger's failure has Aviso's attributes in JSON, and its reason once in text", async () => {
  await using scene = await Scene.create();
  scene.aviso.publish();
  const trigger = { type: "command", command: "echo bad >&2; exit 3", required: false, retries: 2 };
  scene.configureListener({ name: "ops", triggers: [trigger] });
  const json = await scene.run(["replay", "--from", "0"]);
  const record = lines(json.stderr).find((line) => line.includes("client.trigger.failed"))!;
  const { listener_name, event_type, kind, retries, error } = JSON.parse(record).attributes;
  assert.deepEqual(
    [listener_name, event_type, kind, retries, error],
    ["ops", "mars", "command", 2, "command exited 3: bad"],
  );
  const text = await scene.run(["replay", "--from", "0", "--log-format", "text"]);
  assert.equal(text.stderr.match(/exited 3/g)!.length, 1);
});
