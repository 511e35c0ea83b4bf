import assert from "node:assert/strict";
import { setTimeout as pause } from "node:timers/promises";
import { until } from "../support/bellhop.ts";
import { Fleet } from "../support/fleet.ts";
import { JournalScene } from "../support/journal_scene.ts";
import { NatsCluster, NatsServer } from "../support/nats.ts";
import { held } from "../support/receiver.ts";
import { sideBySide } from "../support/steps.ts";

async function killsUnderLoad() {
  await using cluster = new NatsCluster();
  await cluster.start();
  await using fleet = new Fleet();
  fleet.configure({
    journal: { url: cluster.urls, replicas: 3, retention: "2s" },
    listeners: [fleet.listener("wide", { concurrency: 8 }), fleet.listener("strict")],
  });
  const workers = await fleet.workers(3);
  const accepted = { wide: [] as string[], strict: [] as string[] };
  let [sent, isOver] = [0, false];
  const send = async (event: keyof typeof accepted) => {
    while (!isOver) {
      const id = String(++sent);
      if (await workers[sent % 3].publish(event, id) === 200) accepted[event].push(id);
      await pause(event === "wide" ? 10 : 50);
    }
  };
  const progress = () => {
    const goal = { wide: accepted.wide.length + 200, strict: accepted.strict.length + 15 };
    return until(() => accepted.wide.length > goal.wide && accepted.strict.length > goal.strict);
  };
  const load = Promise.all((["wide", "wide", "wide", "wide", "strict"] as const).map(send));
  try {
    await progress();
    await workers[0].process.stop("SIGKILL");
    await progress();
    await (await cluster.leaderOf("bellhop")).kill();
    await progress();
  } finally {
    isOver = true;
    await load;
  }

  const missing = () =>
    Object.entries(accepted).flatMap((
      [event, ids],
    ) => [...new Set(ids).difference(new Set(fleet.bodies(event)))]);
  await until(() => missing().length === 0, () => `the accepted notifications ${missing()}`);
  const firstArrivals = [...new Set(fleet.bodies("strict"))].filter((id) => accepted.strict.includes(id));
  assert.deepEqual(firstArrivals, accepted.strict);
  assert.equal(new Set(fleet.requests("wide").map(({ headers }) => headers["x-worker"])).size, 3);
}

async function tablesThroughElection() {
  await using cluster = new NatsCluster();
  await cluster.start();
  await using scene = new JournalScene({ url: cluster.urls, replicas: 3 });
  const tables = await Promise.all(
    [0, 1, 2].map(async () => (await scene.open()).records.table<number>("t")),
  );
  const surely = async <T>(work: () => Promise<T>) =>
    (await until(() => work().then((value) => ({ value }), () => undefined))).value;
  await surely(() => tables[0].update("bystander", () => 1));
  const counted: number[] = [];
  const race = () =>
    Promise.all(tables.map(async (table, index) => {
      for (let round = 0; round < 30; round++) {
        counted.push((await surely(() => table.update("counter", (old = 0) => old + 1)))!);
        await surely(() => table.update(`passing ${index}`, () => round % 2 ? undefined : round));
      }
    }));
  await race();
  await Promise.all([race(), cluster.leaderOf("KV_bellhop_tables").then((leader) => leader.kill())]);
  assert.equal(new Set(counted).size, counted.length);
  assert.deepEqual(await surely(() => tables[0].list()), [["bystander", 1], [
    "counter",
    Math.max(...counted),
  ]]);
}

async function claims() {
  await using server = await new NatsServer().start();
  await using fleet = new Fleet();
  const patient = { timeout: "5m" };
  fleet.configure({
    journal: { url: server.url },
    listeners: [fleet.listener("long", {}, patient)],
  });
  const [long, orphan] = [held(), held()];
  fleet.receiver.script.push(long.reply, orphan.reply);
  const survivor = await fleet.worker();
  await survivor.publish("long", "a");
  await fleet.delivered("long", 1);

  // A second config gives the next notification to the worker that is about to die.
  const listeners = [fleet.listener("doomed", {}, patient)];
  fleet.configure({ journal: { url: server.url }, listeners });
  const doomed = await fleet.worker();
  for (const id of ["b", "c"]) await doomed.publish("doomed", id);
  await fleet.delivered("doomed", 1);
  fleet.configure({ journal: { url: server.url }, listeners: [...listeners, fleet.listener("long")] });
  await fleet.worker();
  await doomed.process.stop("SIGKILL");

  assert.deepEqual(await fleet.delivered("doomed", 3), ["b", "b", "c"]);
  assert.deepEqual(fleet.requests("doomed").map(({ headers }) => headers["x-worker"]), ["1", "2", "2"]);
  // The older claim would have run out first.
  assert.deepEqual(fleet.bodies("long"), ["a"]);
  long.release();
}

Deno.test("workers and servers that die", async (t) => {
  await Promise.all([
    sideBySide(t, "racing updates of a table lose nothing when its leader dies", tablesThroughElection),
    sideBySide(
      t,
      "a worker and then the stream's leader, under load: all that was accepted arrives",
      killsUnderLoad,
    ),
    sideBySide(t, "a dead worker's notification moves, in order, while a long trigger keeps its own", claims),
  ]);
});
