import * as fc from "fast-check";
import type { Json } from "../../src/util/json.ts";
import type { Scope } from "../../src/template/render.ts";

export function scopeOf(payload: unknown, env: Record<string, string> = {}): Scope {
  return {
    notification: { event_type: "mars", sequence: 42, identifier: { class: "od" }, payload: payload as Json },
    env: (name) => Object.hasOwn(env, name) ? env[name] : undefined,
  };
}

export const VALUE = "{{ notification.payload }}";

/** Text glued together from these pieces. */
export const madeOf = (pieces: readonly string[], maxLength = 12) =>
  fc.array(fc.constantFrom(...pieces), { maxLength, size: "max" }).map((parts) => parts.join(""));

/** Any Unicode text, and often text that means something to a shell, a URL or JSON. */
export const anyText = fc.oneof(
  fc.string({ unit: "binary" }),
  madeOf([..."'\"\\`$ \t\r\n*?#&;|<>(){}[]%+=/.:@!~-a1é🔥", "$(", "${", "{{", "}}", "%2e", "\\u", "\u2028"]),
);

/** A fixed seed keeps a run repeatable. FUZZ_SCALE=100 searches further, with a fresh seed. */
export function runs(count: number): { numRuns: number; seed?: number } {
  const scale = Number(Deno.env.get("FUZZ_SCALE") ?? 1);
  return scale > 1 ? { numRuns: count * scale } : { numRuns: count, seed: 2026 };
}
