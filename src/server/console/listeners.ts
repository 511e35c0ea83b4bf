import { html } from "hono/html";
import { MINUTE } from "../../util/duration.ts";
import { asText } from "../../util/json.ts";
import type { ListenerStatus, Status } from "../../status/status.ts";
import {
  badge,
  distance,
  type Html,
  number,
  rowId,
  rows,
  type Section,
  tally,
  type Verdict,
  worstFirst,
} from "./parts.ts";
import { throughputStrip } from "./strips.ts";

const VERDICTS: Record<ListenerStatus["state"], Verdict> = {
  paused: { tone: "warn", label: "Paused" },
  stopped: { tone: "bad", label: "Stopped" },
  reconnecting: { tone: "warn", label: "Reconnecting" },
  starting: { tone: "quiet", label: "Starting" },
  idle: { tone: "quiet", label: "Idle" },
  running: { tone: "good", label: "Running" },
};

// After this long, the error of a listener that runs is history.
const ERROR_IS_NEWS = 5 * MINUTE;

function lastError({ state, last_error }: ListenerStatus, now: string): Html | undefined {
  if (!last_error) return undefined;
  const isPast = state === "running" && Date.parse(now) - Date.parse(last_error.at) > ERROR_IS_NEWS;
  const line = html`<span>Last error, ${distance(last_error.at, now)} ago:</span> ${last_error.message}`;
  return html`<p class="reason ${isPast && "past"}">${line}</p>`;
}

function row(listener: ListenerStatus, place: number, now: string): Html {
  const { name, event, source, state, cursor, lag, throughput } = listener;
  const origin = `${event} from ${source === "aviso" ? "Aviso" : "the journal"}`;
  const position = cursor !== null && ` · cursor ${asText(cursor)}`;
  const recent = throughput.reduce((sum, count) => sum + count, 0);
  return html`
    <li id="${rowId("listener", place)}">
      ${badge(VERDICTS[state])}
      <div class="name"><b>${name}</b><small>${origin}${position}</small></div>
      ${throughputStrip(throughput)}
      <div class="figures">
        <span><b>${number(recent)}</b><small>in 5 min</small></span>
        <span><b>${lag === null ? "–" : number(lag)}</b><small>lag</small></span>
      </div>
      ${lastError(listener, now)}
    </li>
  `;
}

export function listenerSection({ listeners, time }: Status): Section | undefined {
  if (listeners.length === 0) return undefined;
  const sorted = worstFirst(listeners, ({ state }) => VERDICTS[state].tone);
  return {
    id: "listeners",
    title: "Listeners",
    tone: VERDICTS[sorted[0].state].tone,
    summary: tally(sorted.map(({ state }) => VERDICTS[state])),
    body: rows(sorted, (each) => row(each, listeners.indexOf(each), time)),
  };
}
