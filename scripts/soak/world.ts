import type { AvisoServer } from "../../tests/support/aviso/server.ts";
import type { Site } from "../bench/command.ts";
import type { Checker } from "./checker.ts";
import { type Receiver, TRIGGER_TIMEOUT } from "./receiver.ts";

/** What surrounds the daemon. */
export interface World {
  readonly site: Site;
  readonly aviso: AvisoServer;
  readonly receiver: Receiver;
  /** Of the daemon's endpoint. */
  readonly port: number;
  /** The config's `journal`, if it is not the default. */
  readonly journal?: object;
}

/** One source of notifications, with the part of the daemon's config that delivers them. */
export interface Feed {
  readonly checkers: readonly Checker[];
  readonly listeners?: readonly object[];
  readonly schedules?: object;
  readonly services?: readonly object[];
  /** Milliseconds between two calls of `send`. */
  readonly pause: number;
  /** Offers something, and resolves once it is accepted or `stop` has aborted. */
  send(stop: AbortSignal): Promise<void> | void;
  /** Tells the checkers of arrivals that do not come through the receiver. */
  collect?(): void;
  /** Signals the feed's own bellhop, if one is running. */
  interrupt?(signal: Deno.Signal): void;
}

/** A webhook that outlasts any fault of the receiver. */
export function webhook(url: string, body_template: string): object {
  return { type: "webhook", url, body_template, retries: 1000, timeout: `${TRIGGER_TIMEOUT}ms` };
}

/** Longer than any soak. */
export const RETRY_FOR = "24h";
export const NUMBER = "{{ notification.payload.n }}";

/** Delivers `payload.n` to the checker. */
export function webhookFor({ receiver }: World, checker: Checker): object {
  return webhook(receiver.route((body) => checker.arrive(Number(body))), NUMBER);
}

/** So many numbers in a row share a `payload.set`. The first set lacks its 0. */
export const SET_SIZE = 12;

export function payloadFor({ lanes }: Checker, n: number): object {
  return { n, lane: n % lanes, set: Math.floor(n / SET_SIZE) };
}

/** The listener's settings that promise the order which the checker demands. */
export function orderOf({ lanes }: Checker): object {
  return lanes === 1 ? {} : { concurrency: 4, order_by: "payload.lane" };
}

/** The settings of a listener that delivers to the checker. */
export function deliveryTo(world: World, checker: Checker): object {
  return { ...orderOf(checker), triggers: [webhookFor(world, checker)] };
}
