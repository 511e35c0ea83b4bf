import { html } from "hono/html";
import { asText } from "../../util/json.ts";
import { plural } from "../../util/text.ts";
import type { DeliveryStatus, ParkedStatus, Status } from "../../status/status.ts";
import { badge, distance, type Html, latency, number, rowId, rows, type Section } from "./parts.ts";

function parkedRow(parked: ParkedStatus, now: string): Html {
  const { id, kind, listener, trigger, event, sequence, attempts, parked_at, reason, hint } = parked;
  const title = `${listener} → ${trigger}`;
  const subject = sequence === null ? "probe alert" : `${event} ${asText(sequence)}`;
  const history = html`${distance(parked_at, now)} ago · ${plural(attempts, "attempt")}`;
  const action = kind === "unreadable" ? html`<small>Can only be dropped</small>` : html`
    <button id="${rowId("retry", id)}" data-retry="${id}" data-title="${title}"
      aria-label="Retry ${title}, ${subject}">Retry</button>
  `;
  return html`
    <li id="${rowId("parked", id)}">
      ${badge({ tone: "warn", label: "Parked" })}
      <div class="name"><b>${title}</b><small>${subject} · ${history} · <code>${id}</code></small></div>
      <div class="figures">${action}</div>
      <p class="reason">${reason}${hint && html`<span class="hint">${hint}</span>`}</p>
    </li>
  `;
}

export function parkedSection({ parked: { count, items }, time }: Status): Section | undefined {
  if (count === 0) return undefined;
  return {
    id: "parked",
    title: "Parked deliveries",
    tone: "warn",
    summary: `${number(count)} parked, oldest first`,
    body: rows(items, (each) => parkedRow(each, time), { total: count, rest: "bellhop failed list" }),
  };
}

function deliveryRow({ listener, trigger, delivered, failed, mean_latency_ms }: DeliveryStatus): Html {
  return html`
    <li id="${rowId("delivery", listener, trigger)}">
      <div class="name"><b>${listener} → ${trigger}</b></div>
      <div class="figures">
        <span><b>${number(delivered)}</b><small>delivered</small></span>
        <span><b class="${failed > 0 && "bad"}">${number(failed)}</b><small>failed</small></span>
        <span><b>${latency(mean_latency_ms)}</b><small>mean</small></span>
      </div>
    </li>
  `;
}

export function deliverySection({ deliveries }: Status): Section | undefined {
  if (deliveries.length === 0) return undefined;
  return {
    id: "deliveries",
    title: "Deliveries",
    // What has failed and still matters is parked, or has stopped its listener.
    tone: "good",
    summary: "since the daemon started",
    body: rows(deliveries.toSorted((a, b) => b.failed - a.failed), deliveryRow),
  };
}
