// What bellhop makes of a server.
import assert from "node:assert/strict";
import { lines, type Running, Workspace } from "../../bellhop.ts";
import { hang, held, Receiver } from "../../receiver.ts";
import { assertFails, CONFIG_FILE, LISTENER, logged, range, sequences, stopAfter } from "../scene.ts";
import { type Cases, mars, overrun, publishSteps, replay, type Server, type Subject } from "./wire.ts";

class Home extends Workspace {
  constructor({ url }: Server, listener: object = {}) {
    super();
    this.write(CONFIG_FILE, { base_url: url, listeners: [{ ...LISTENER, ...listener }] });
  }

  async listen(...args: string[]): Promise<Running> {
    const running = this.start(["listen", ...args]);
    await running.waitForStderr("Listening for");
    return running;
  }

  async output(...args: string[]): Promise<string> {
    const { code, stdout, stderr } = await this.run(args);
    assert.equal(code, 0, stderr);
    return stdout;
  }

  async sequences(...args: string[]): Promise<number[]> {
    return sequences(await this.output(...args));
  }
}

function sendSequence({ url }: Receiver): object {
  return { type: "webhook", url, body_template: "{{ notification.sequence }}", timeout: "10m" };
}

/** A trigger hangs while the live buffer overruns, and `later` are published after that. */
async function lag({ start, isInMemory }: Subject, later: number[]): Promise<void> {
  const heartbeatMs = later.length > 0 ? 600_000 : 1000;
  await using server = await start({ keepsNewestOnly: true, liveBuffer: 1024, heartbeatMs });
  const first = held();
  await using receiver = new Receiver([first.reply]);
  using home = new Home(server, { triggers: [sendSequence(receiver)] });
  await using running = await home.listen();
  await overrun(server);
  for (const step of later) await publishSteps(server, step, step);
  first.release();
  await receiver.waitFor(300 + later.length);
  assert.deepEqual(receiver.bodies.map(Number), [...range(1, 300), ...later]);
  const { stderr } = await running.stop();
  assert.equal(logged(stderr, "client.stream.backfilled").length > 0, isInMemory);
}

export const BELLHOP_CASES: Cases = {
  async "listen runs triggers, over rotations, and resumes past the replay limit"({ start }) {
    await using server = await start({ maxDurationMs: 1000, replayLimit: 3 });
    using home = new Home(server, {
      triggers: [{ type: "command", command: "sleep 0.5" }, { type: "echo" }],
    });
    await using running = await home.listen();
    await publishSteps(server, 1, 3);
    await running.waitForStdout('"sequence":3,');
    await publishSteps(server, 4, 4);
    assert.deepEqual(await stopAfter(running, 4), range(1, 4));
    await publishSteps(server, 5, 9);
    assert.deepEqual(await home.sequences("listen", "--once"), range(5, 9));
    assert.deepEqual(await home.sequences("listen", "--once"), []);
  },

  async "replay goes by sequence and by time"({ start }) {
    await using server = await start({ replayLimit: 2 });
    await publishSteps(server, 1, 7);
    using home = new Home(server);
    const [{ time }] = (await replay(server, mars({}, { from_id: "3" }))).notifications;
    assert.deepEqual(await home.sequences("replay", "--from", "1", "--until", "6"), range(2, 6));
    assert.deepEqual(await home.sequences("replay", "--from", time, "--until", "2200-01-01"), range(3, 7));
  },

  async "notify, schema and a spatial filter work with credentials, and say so without"({ start }) {
    await using server = await start({ authorization: `Basic ${btoa("ann:s3cret")}` });
    using home = new Home(server, { event: "weather", identifiers: { region: "north", point: [5, 5] } });
    const login = ["--username", "ann", "--password", "s3cret"];
    for (const polygon of ["[[20,20],[20,30],[30,30],[20,20]]", "[[0,0],[0,9],[9,9],[9,0],[0,0]]"]) {
      await home.output("notify", `event=weather,region=north,polygon=${polygon}`, ...login);
    }
    assert.deepEqual(await home.sequences("replay", "--from", "0", ...login), [2]);
    assertFails(await home.run(["listen"]), 1, /HTTP 401 UNAUTHORIZED/);
    assertFails(await home.run(["notify", "event=mars,class=od", ...login]), 1, /HTTP 400.*step/);
    const types = lines(await home.output("schema", "list")).map((line) => JSON.parse(line).event_type);
    assert.deepEqual(types, ["mars", "weather"]);
  },

  async "a restarted counter is followed, by a daemon and from cron"({ start }) {
    await using server = await start();
    using home = new Home(server);
    await using running = await home.listen();
    await publishSteps(server, 1, 3);
    await running.waitForStdout('"sequence":3,');
    await server.restartEmpty();
    await publishSteps(server, 1, 4);
    assert.deepEqual(await stopAfter(running, 4), [1, 2, 3, 1, 2, 3, 4]);
    await server.restartEmpty();
    await publishSteps(server, 1, 2);
    assert.deepEqual(await home.sequences("listen", "--once"), [1, 2]);
  },

  "notifications that were dropped for a lag are fetched before the next one": (subject) =>
    lag(subject, [1401]),

  "the last ones that were dropped are fetched at a heartbeat": (subject) => lag(subject, []),

  async "kill -9 while dropped notifications are being fetched loses none"({ start }) {
    await using server = await start({ keepsNewestOnly: true, liveBuffer: 1024, heartbeatMs: 1000 });
    const first = held();
    await using receiver = new Receiver([first.reply, ...Array(278).fill(200), hang]);
    using home = new Home(server, { triggers: [sendSequence(receiver)] });
    await using running = await home.listen();
    await overrun(server);
    await publishSteps(server, 1401, 1401);
    first.release();
    await receiver.waitFor(280);
    await running.stop("SIGKILL");
    await home.output("listen", "--once");
    assert.deepEqual([...new Set(receiver.bodies.map(Number))], [...range(1, 300), 1401]);
  },
};
