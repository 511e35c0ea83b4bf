// What a scheme is, and the checks that schemes share. No refusal quotes the request: a stranger wrote it.
import { createHmac } from "node:crypto";
import type { Verify } from "../../config/verify.ts";
import { formatDuration, MINUTE, SECOND } from "../../util/duration.ts";
import type { Json } from "../../util/json.ts";
import type { RequestHeaders } from "../exchange.ts";
import { isSameSecret } from "../guards.ts";
import { Refusal } from "../refusal.ts";

export interface HookRequest {
  readonly url: string;
  readonly headers: RequestHeaders;
  readonly body: Uint8Array;
}

export interface Scheme<Settings extends Verify = Verify> {
  /** Throws a `Refusal` unless the sender holds one of the secrets. */
  check(request: HookRequest, settings: Settings, now: number): void;
  /** The id that stays the same when the provider sends an event again. */
  id?(headers: RequestHeaders, payload: Json): Json | undefined;
  /** Answers a test of the connection, which the provider does not sign. Nothing is stored. */
  unsignedHandshake?(request: HookRequest): Response | undefined;
  /** Answers a checked request that is no event. Nothing is stored. */
  handshake?(payload: Json): Response | undefined;
  /** The answer to a stored request, if the provider takes no other. */
  accepted?(): Response;
}

const TIME_WINDOW = 5 * MINUTE;

export function unauthorized(reason: string): Refusal {
  return new Refusal(401, "UNAUTHORIZED", reason);
}

export function requiredHeader(headers: RequestHeaders, name: string): string {
  const value = headers.get(name);
  if (!value) throw unauthorized(`the ${name} header is missing`);
  return value;
}

export function digestOf(
  algorithm: string,
  key: string | Uint8Array,
  ...parts: (string | Uint8Array)[]
): Buffer {
  const hmac = createHmac(algorithm, key);
  for (const part of parts) hmac.update(part);
  return hmac.digest();
}

export function anyMatches(given: readonly string[], expected: readonly string[]): boolean {
  return expected.some((one) => given.some((other) => isSameSecret(other, one)));
}

export function checkSignatures(given: readonly string[], expected: readonly string[]): void {
  if (!anyMatches(given, expected)) throw unauthorized("the signature matches no secret of this hook");
}

/** Call it once the signature has matched, so that only a real sender makes us doubt the clock. */
export function checkTime(seconds: string, now: number): void {
  if (!/^\d{1,15}$/.test(seconds)) throw unauthorized("the signed time is not a count of seconds");
  const age = (Math.floor(now / SECOND) - Number(seconds)) * SECOND;
  if (Math.abs(age) <= TIME_WINDOW) return;
  const distance = `${formatDuration(Math.abs(age))} ${age > 0 ? "behind" : "ahead of"} our clock`;
  throw unauthorized(`the signed time is ${distance}, and may differ by ${formatDuration(TIME_WINDOW)}`);
}
