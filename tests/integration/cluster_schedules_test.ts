import { Fleet } from "../support/fleet.ts";
import { JournalScene } from "../support/journal_scene.ts";
import { NatsServer } from "../support/nats.ts";
import { scheduleCases } from "../support/schedule_cases.ts";
import { firesEachSecondOnce } from "../support/schedule_fleet.ts";

Deno.test("schedules on NATS", async (t) => {
  await using server = new NatsServer();
  await server.start();
  let count = 0;
  await scheduleCases(t, () => new JournalScene({ url: server.url, name: `case${++count}` }));
  await t.step("three workers fire each second once, through kill -9 and a reload", async () => {
    await using fleet = new Fleet();
    await firesEachSecondOnce(fleet, 3, { journal: { url: server.url } });
  });
});
