import { html } from "hono/html";
import type { OutageStatus, Status, WaitingItem, WaitsFor } from "../../status/status.ts";
import { currentOutages } from "../../status/waiting.ts";
import { asText } from "../../util/json.ts";
import { plural } from "../../util/text.ts";
import { badge, distance, type Html, number, rowId, rows, type Section } from "./parts.ts";

const CAUSES: Record<WaitsFor, string> = {
  destination: "its destination is down",
  retry: "it failed",
  turn: "it waits for its turn",
  config: "no longer configured",
};

function outageRow({ listener, trigger, reason, since, next_trial, held }: OutageStatus, now: string): Html {
  const history = html`for ${distance(since, now)} · next trial in ${distance(next_trial!, now)}`;
  return html`
    <li id="${rowId("outage", listener, trigger, since)}">
      ${badge({ tone: "bad", label: "Down" })}
      <div class="name"><b>${listener} → ${trigger}</b><small>${history} · holds ${number(held)}</small></div>
      <p class="reason">${reason}</p>
    </li>
  `;
}

function waitingRow(item: WaitingItem, now: string): Html {
  const { id, listener, trigger, event, sequence, attempts, waits_for, reason, since, next_attempt, until } =
    item;
  const subject = sequence === null ? "probe alert" : `${event} ${asText(sequence)}`;
  const history = html`${CAUSES[waits_for]} · for ${distance(since, now)} · ${plural(attempts, "attempt")}`;
  const next = next_attempt && html`
    · next in ${distance(next_attempt, now)}
  `;
  const end = until && (until > now
    ? html`
      · ${distance(until, now)} left
    `
    : " · its time is up");
  return html`
    <li id="${rowId("waiting", id)}">
      ${badge({ tone: "warn", label: "Waiting" })}
      <div class="name"><b>${listener} → ${trigger}</b><small>${subject} · ${history}${next}${end}</small></div>
      <p class="reason">${reason}</p>
    </li>
  `;
}

export function waitingSection({ waiting, waiting: { count, items }, time }: Status): Section | undefined {
  if (count === 0) return undefined;
  const outages = currentOutages(waiting);
  return {
    id: "waiting",
    title: "Waiting deliveries",
    tone: outages.length > 0 ? "bad" : "warn",
    summary: `${number(count)} waiting, ${
      count > items.length ? `the oldest ${items.length}` : "oldest first"
    }`,
    body: html`${outages.length > 0 && rows(outages, (each) => outageRow(each, time))}${
      rows(items, (each) => waitingRow(each, time))
    }`,
  };
}
