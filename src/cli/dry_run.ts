import type { Listener } from "../config/listeners.ts";
import { formatDuration } from "../util/duration.ts";
import { reasonOf } from "../util/errors.ts";
import { printableBlock } from "../util/text.ts";
import { NO_ON_INCOMPLETE } from "../delivery/incomplete.ts";
import { triggerName } from "../delivery/owner.ts";
import type { TriggerSpec } from "../triggers/kind.ts";

/**
 * The same listener, with triggers that print what they would do.
 * `onFault` hears of a required one that would fail.
 */
export function dryRun(listener: Listener, onFault: () => void): Listener {
  const describing = (spec: TriggerSpec, index: number): TriggerSpec => ({
    settings: { type: spec.settings.type, retries: 0, required: true },
    describe: spec.describe,
    open: ({ stdout, env }) => ({
      async attempt(notification) {
        let lines: string[];
        try {
          lines = await spec.describe(notification, env);
          const { retry_for } = spec.settings;
          if (retry_for) lines = [...lines, `retry_for: ${formatDuration(retry_for)}`];
        } catch (error) {
          lines = [`would fail: ${reasonOf(error)}`];
          if (spec.settings.required) onFault();
        }
        const heading = `${listener.name} #${notification.sequence} ${triggerName(spec, index)}`;
        const text = printableBlock(`${heading}: ${lines.join("\n")}`);
        return stdout.write(`${text}\n`);
      },
    }),
  });
  const triggers = listener.triggers.map(describing);
  const onIncomplete = (listener.onIncomplete ?? [NO_ON_INCOMPLETE]).map(describing);
  return { ...listener, triggers, onIncomplete, concurrency: 1, onFailure: "stop" };
}
