import { SECOND } from "../../../src/util/duration.ts";
import { until } from "../../../tests/support/bellhop.ts";
import { Checker } from "../checker.ts";
import type { Feed, World } from "../world.ts";

/** In milliseconds: a silence that the job may not keep. */
export const PAST_DEADLINE = 2500;

export interface Job extends Feed {
  /** Stops pinging until that has been alerted. */
  die(): Promise<void>;
}

/** A job that pings. Each of its deaths must be alerted, and any other failure counts as never sent. */
export function heartbeatFeed({ receiver, port }: World): Job {
  const checker = new Checker("Heartbeat");
  const numbers = new Map<string, number>();
  let death: number | undefined;
  let traffic: AbortSignal | undefined;
  let lastTick = Date.now();
  // A job that this process starves is really silent, which explains such an alert.
  Deno.unrefTimer(setInterval(() => {
    const gap = Date.now() - lastTick;
    if (gap > SECOND) {
      console.error(`The soak itself stalled for ${gap} ms until ${new Date().toISOString()}`);
    }
    lastTick += gap;
  }, SECOND / 10));
  const url = receiver.route((body) => {
    // The job ends with the traffic.
    if (traffic?.aborted) return;
    const { transition_id, timestamp }: Record<string, string> = JSON.parse(body);
    if (!numbers.has(transition_id)) {
      if (death === undefined) console.error(`A live job was called dead at ${timestamp}`);
      numbers.set(transition_id, death ?? NaN);
      death = undefined;
    }
    checker.arrive(numbers.get(transition_id)!);
  });
  return {
    checkers: [checker],
    services: [{
      scope: "soak",
      name: "job",
      probes: { liveness: { heartbeat: { every: "1s", grace: "1s" } } },
      on_probe: { failure: { url } },
    }],
    pause: 100,
    async send(stop) {
      traffic = stop;
      if (death) return;
      await fetch(`http://127.0.0.1:${port}/ping/soak/job`).then((reply) => reply.bytes()).catch(() => {});
    },
    async die() {
      checker.accept(death = checker.offer());
      await until(() => death === undefined, "the alert of a dead job");
    },
  };
}
