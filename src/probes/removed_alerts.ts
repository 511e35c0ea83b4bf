import { serviceKey } from "../config/services.ts";
import { alertPlace, recordDropped } from "../delivery/recording.ts";
import { inlineNotification } from "../delivery/wait_rows.ts";
import { type WaitEntry, WAITING } from "../delivery/waiting.ts";
import { registered } from "../store/config_registry.ts";
import type { Log } from "../util/log.ts";
import { plural } from "../util/text.ts";
import { type Reminder, REMINDERS } from "./reminder_times.ts";
import type { ProbeStateStore } from "./state_store.ts";
import { transitionEntry } from "./transition.ts";

/** Drops the unsent alerts and the reminders of the services that neither `ours` nor any other config file has. */
export async function dropRemovedAlerts(
  { journal, outbox }: ProbeStateStore,
  ours: ReadonlyMap<string, unknown>,
  log: Log,
): Promise<void> {
  const waiting = journal.records.table<WaitEntry>(WAITING);
  const foreign = [
    ...(await outbox.list()).map(([id, { transition }]) => ({
      service: serviceKey(transition),
      id,
      table: outbox,
      place: alertPlace(transitionEntry(transition)),
    })),
    ...(await journal.timers.list<WaitEntry>(WAITING)).flatMap(([id, entry]) =>
      entry.type === "delivery" && entry.kind === "on_probe"
        ? { service: entry.listener, id, table: waiting, place: alertPlace(inlineNotification(entry)!) }
        : []
    ),
  ].filter(({ service }) => !ours.has(service));
  const reminders = (await journal.timers.list<Reminder>(REMINDERS))
    .filter(([, { transition }]) => !ours.has(serviceKey(transition)));
  if (foreign.length + reminders.length === 0) return;
  const known = new Set((await registered(journal, "services")).map(serviceKey));
  await Promise.all(
    reminders.filter(([, { transition }]) => !known.has(serviceKey(transition)))
      .map(([id]) => journal.records.table(REMINDERS).update(id, () => undefined)),
  );
  for (const [service, alerts] of Map.groupBy(foreign, (alert) => alert.service)) {
    if (known.has(service)) continue;
    await recordDropped(
      journal.history,
      alerts.map(({ place }) => ({ listener: service, event: "probe", place })),
    );
    await Promise.all(alerts.map(({ id, table }) => table.update(id, () => undefined)));
    const message = `dropped ${
      plural(alerts.length, "unsent alert")
    } of ${service}, which is no longer configured`;
    log("warn", "probe.alert.dropped", message);
  }
}
