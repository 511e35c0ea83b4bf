import { setTimeout as pause } from "node:timers/promises";

/** Only a failing test waits this long, so it can be generous to a loaded machine. */
export const PATIENCE = Number(Deno.env.get("TEST_TIMEOUT_MS") ?? 60_000);

/**
 * Polls until `condition` gives something truthy, and resolves with that.
 * `what` goes into the timeout error.
 */
export async function until<T>(
  condition: () => T | Promise<T>,
  what: string | (() => string) = String(condition),
): Promise<NonNullable<T>> {
  const deadline = performance.now() + PATIENCE;
  while (true) {
    const value = await condition();
    if (value) return value;
    if (performance.now() > deadline) {
      throw new Error(`gave up waiting for ${typeof what === "string" ? what : what()}`);
    }
    await pause(10);
  }
}

/** A loopback port that nothing listens on. */
export function freePort(): number {
  using listener = Deno.listen({ hostname: "127.0.0.1", port: 0 });
  return listener.addr.port;
}
