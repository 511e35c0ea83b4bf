import assert from "node:assert/strict";
import { dirname } from "node:path";
import { assertFails, LISTENER, logged, Scene, STATE_FILE, stopAfter } from "../support/aviso/scene.ts";
import { until } from "../support/bellhop.ts";

const FOREIGN = "ab".repeat(32);

function stateText(checkpoints: Record<string, string>): string {
  const entries = Object.entries(checkpoints).map(([key, sequence]) =>
    `    "${key}": {\n      "last_committed_sequence": ${sequence},\n      "last_event_id": "mars@${sequence}"\n    }`
  );
  return `{\n  "version": 1,\n  "key_format_version": 1,\n  "checkpoints": {\n${entries.join(",\n")}\n  }\n}`;
}

Deno.test("listen resumes from Aviso's state file, and keeps its layout and its other entries", async () => {
  await using scene = await Scene.create();
  scene.aviso.generate(74);
  scene.write(STATE_FILE, stateText({ [FOREIGN]: "18446744073709551615", [scene.key]: "72" }));
  await using running = await scene.listen();
  assert.deepEqual(await stopAfter(running, 74), [73, 74]);
  assert.equal(
    scene.aviso.requestsTo("watch")[0].text,
    '{"event_type":"mars","identifier":{"class":"od"},"from_id":"73"}',
  );
  assert.equal(scene.read(STATE_FILE), stateText({ [FOREIGN]: "18446744073709551615", [scene.key]: "74" }));
  assert.equal(logged(running.stderr, "client.resume.applied").length, 1);
});

Deno.test("a state file saved with a BOM and CRLF is read the same", async () => {
  await using scene = await Scene.create();
  scene.aviso.generate(2);
  scene.write(STATE_FILE, `\uFEFF${stateText({ [scene.key]: "1" }).replaceAll("\n", "\r\n")}\r\n`);
  assert.deepEqual(await scene.once(), [2]);
});

Deno.test("a damaged or newer state file is refused and left untouched", async () => {
  await using scene = await Scene.create();
  const good = stateText({ [FOREIGN]: "7" });
  const cases: [string, RegExp][] = [
    ["", /it is empty/],
    [good.slice(0, -9), /not valid JSON/],
    ["[]", /not a JSON object/],
    [good.replace('"version": 1', '"version": 2'), /version is 2, from a newer program/],
    [good.replace('format_version": 1', 'format_version": 2'), /key_format_version is 2/],
    [good.replace(FOREIGN, "abc"), /64 hex digits/],
    [good.replace(": 7", ": -7"), /last_committed_sequence/],
    [good.replace(": 7", ': "7"'), /last_committed_sequence/],
  ];
  for (const [text, reason] of cases) {
    scene.write(STATE_FILE, text);
    const result = await scene.run(["listen"]);
    assertFails(result, 1, reason);
    assert.match(result.stderr, /state\.json[^]*left untouched/);
    assert.equal(scene.read(STATE_FILE), text);
  }
  assert.deepEqual(scene.aviso.requestsTo("watch"), []);
});

Deno.test("a write waits for Aviso's lock, and keeps what its holder wrote", async () => {
  await using scene = await Scene.create();
  scene.saveCursor(0);
  await using running = await scene.listen();
  using lock = Deno.openSync(scene.path(`${STATE_FILE}.lock`), { create: true, write: true });
  await lock.lock(true);
  await running.waitForStdout(`"sequence":${scene.aviso.publish()},`);
  await running.waitForStdout(`"sequence":${scene.aviso.publish()},`);
  assert.equal(scene.cursor, 0);
  scene.saveCursor(0, { [FOREIGN]: { last_committed_sequence: 9, last_event_id: null } });
  await lock.unlock();
  await until(() => scene.cursor === 2);
  assert.deepEqual(JSON.parse(scene.read(STATE_FILE)).checkpoints[FOREIGN], {
    last_committed_sequence: 9,
    last_event_id: null,
  });
});

Deno.test("a state file that is damaged during a run ends the listener, untouched", async () => {
  await using scene = await Scene.create();
  await using running = await scene.listen();
  scene.write(STATE_FILE, "{");
  scene.aviso.publish();
  assertFails(await running.exit(), 1, /Error in listener mars: cannot use the state file/);
  assert.equal(scene.read(STATE_FILE), "{");
});

Deno.test("the state file is the flag's, else the variable's, else the config's, in a private directory", async () => {
  await using scene = await Scene.create();
  scene.aviso.publish();
  scene.configure({ state_file: "key/state.json" });
  const written = () => ["flag", "variable", "key"].filter((name) => scene.exists(`${name}/state.json`));
  const env = { AVISO_STATE_FILE: "variable/state.json" };
  await scene.once(["--from", "0", "--state-file", "flag/state.json"], { env });
  assert.deepEqual(written(), ["flag"]);
  await scene.once(["--from", "0"], { env });
  assert.deepEqual(written(), ["flag", "variable"]);
  await scene.once(["--from", "0"], { env: { AVISO_STATE_FILE: "" } });
  assert.deepEqual(written(), ["flag", "variable", "key"]);
  assert.equal(Deno.statSync(scene.path("key")).mode! & 0o777, 0o700);
});

Deno.test("a state file that cannot be written is refused before any trigger runs", async () => {
  await using scene = await Scene.create();
  scene.aviso.publish();
  scene.write("file", "");
  const result = await scene.run(["listen", "--from", "0", "--state-file", "file/state.json"]);
  assertFails(result, 1, /cannot write file\/state\.json/);
  assert.equal(result.stdout, "");
});

Deno.test("--no-state-store neither reads nor writes the state file", async () => {
  await using scene = await Scene.create();
  scene.write(STATE_FILE, "damaged");
  await using running = await scene.listen(["--no-state-store"]);
  assert.deepEqual(await stopAfter(running, scene.aviso.publish()), [1]);
  assert.equal(scene.read(STATE_FILE), "damaged");
});

Deno.test("a reload revives a listener that could not save its cursor, even if it is still in a trigger", async () => {
  await using scene = await Scene.create();
  const sequence = "{{ notification.sequence }}";
  const command = `echo ${sequence} >>began; until [ -e go${sequence} ]; do sleep 0.05; done`;
  const triggers = [{ type: "command", command }, { type: "echo" }];
  // The second keeps the daemon running, should the first stop before it has read both.
  scene.configure({
    listeners: [{ ...LISTENER, triggers }, { event: "other", source: "journal", triggers }],
  });
  await using running = await scene.listen();
  const { connection } = scene.aviso.requests.findLast((each) => each.connection?.isLive)!;
  for (let count = 0; count < 2; count++) scene.aviso.publish();
  await until(() => scene.exists("began"));
  const directory = scene.path(dirname(STATE_FILE));
  Deno.renameSync(directory, `${directory}.away`);
  Deno.writeTextFileSync(directory, "");
  scene.write("go1", "");
  await until(() => connection!.isClosed);
  Deno.removeSync(directory);
  Deno.renameSync(`${directory}.away`, directory);

  running.signal("SIGHUP");
  await running.waitForStderr("daemon.reload");
  scene.aviso.publish();
  for (const name of ["go2", "go3"]) scene.write(name, "");
  assert.deepEqual(await stopAfter(running, 3), [1, 2, 3]);
});
