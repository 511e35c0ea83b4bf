// Streams with `retry_for`. Each has a receiver of its own, which the long outages strike.
import { Checker } from "../checker.ts";
import { Receiver } from "../receiver.ts";
import { type Feed, orderOf, RETRY_FOR, webhook, webhookFor, type World } from "../world.ts";
import { avisoFeed } from "./aviso.ts";
import { intakeFeed } from "./intake.ts";
import { probesFeed } from "./probes.ts";

// A run of 500s makes an outage only if it has enough different keys, so one stream has few and one many.
const STREAMS = [
  { stream: "Aviso, `order_by`", feed: avisoFeed, name: "ai", lanes: 4, on_failure: "park" },
  { stream: "Aviso, `stop`", feed: avisoFeed, name: "ea", lanes: 1, on_failure: "stop" },
  { stream: "HTTP, `order_by`", feed: intakeFeed, name: "waiting", lanes: 16, on_failure: "park" },
  { stream: "HTTP, `stop`", feed: intakeFeed, name: "stopping", lanes: 1, on_failure: "stop" },
];
const SERVICE = "db";
const REJECTED_EVERY = 101;

/** Rejects some notifications once each, so that they wait aside while their receiver is up. */
function rejectSome(): (body: string) => boolean {
  const rejected = new Set<string>();
  return (body) => Number(body) % REJECTED_EVERY === 0 && !rejected.has(body) && Boolean(rejected.add(body));
}

/** Hears bellhop's own events, since the soak's `failed retry` would hide that something was parked. */
function givenUpFeed({ receiver }: World, checkers: ReadonlyMap<string, Checker>): Feed {
  const url = receiver.route((body) => {
    const { identifier, payload }: Record<string, Record<string, string>> = JSON.parse(body);
    // A full disk stops an Aviso listener, which cannot save its cursor. No delivery has failed.
    if (payload.reason.includes("File too large")) return;
    checkers.get(identifier.listener)?.giveUp(payload.reason);
  });
  return {
    checkers: [],
    listeners: ["parked", "stopped"].map((kind) => ({
      name: kind,
      event: "bellhop",
      identifiers: { kind },
      triggers: [webhook(url, "{{ notification }}")],
    })),
    pause: 1000,
    send() {},
  };
}

/** `resources` takes what has to be closed. */
export async function waitingFeeds(
  world: World,
  resources: AsyncDisposableStack,
): Promise<{ feeds: Feed[]; receivers: Receiver[] }> {
  const alerted = resources.use(await Receiver.start());
  const probes = resources.use(probesFeed(world, SERVICE, alerted));
  const feeds: Feed[] = [probes];
  const receivers = [alerted];
  const checkers = new Map([[`soak/${SERVICE}`, probes.checkers[0]]]);
  for (const { stream, feed, name, lanes, on_failure } of STREAMS) {
    const checker = new Checker(`\`retry_for\`: ${stream}`, lanes);
    const receiver = resources.use(await Receiver.start());
    receiver.rejects = rejectSome();
    const triggers = [{ ...webhookFor({ ...world, receiver }, checker), retries: 0, retry_for: RETRY_FOR }];
    feeds.push(feed(world, checker, name, { name, on_failure, ...orderOf(checker), triggers }));
    receivers.push(receiver);
    checkers.set(name, checker);
  }
  return { feeds: [...feeds, givenUpFeed(world, checkers)], receivers };
}
