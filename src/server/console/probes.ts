import { html } from "hono/html";
import type { ProbeStatus, Status } from "../../status/status.ts";
import {
  badge,
  distance,
  type Html,
  latency,
  rowId,
  rows,
  type Section,
  tally,
  type Verdict,
  worstFirst,
} from "./parts.ts";
import { sampleStrip } from "./strips.ts";

const MOST_WITHOUT_FILTER = 20;

function verdictOf({ state, reason, silenced_until }: ProbeStatus): Verdict {
  if (silenced_until) return { tone: "quiet", label: "Silenced" };
  if (state === "unhealthy") return { tone: "bad", label: "Unhealthy" };
  // It has not reached its threshold yet.
  if (reason) return { tone: "warn", label: "Failing" };
  return state === "healthy" ? { tone: "good", label: "Healthy" } : { tone: "quiet", label: "Waiting" };
}

function history({ last_ping, samples }: ProbeStatus, now: string): Html {
  if (last_ping) return html`<span class="strip">Last ping ${distance(last_ping, now)} ago</span>`;
  return samples.length > 0 ? sampleStrip(samples) : html`<span class="strip">Nothing heard yet</span>`;
}

function row(each: ProbeStatus, now: string): Html {
  const { scope, name, pod, probe, state, since, reason, samples, silenced_until } = each;
  const last = samples.at(-1);
  const note = silenced_until
    ? html`
      · silenced for another ${distance(silenced_until, now)}
    `
    : since && state !== "unknown" && html`
      · ${state} for ${distance(since, now)}
    `;
  const figure = last && html`<span><b>${latency(last.latency_ms)}</b><small>latency</small></span>`;
  return html`
    <li id="${rowId("probe", scope, name, pod, probe)}">
      ${badge(verdictOf(each))}
      <div class="name"><b>${pod}</b><small>${probe}${note}</small></div>
      ${history(each, now)}
      <div class="figures">${figure}</div>
      ${reason && html`<p class="reason">${reason}</p>`}
    </li>
  `;
}

function matching(probes: readonly ProbeStatus[], query: string): ProbeStatus[] {
  const words = query.toLowerCase().split(/\s+/);
  return probes.filter((each) => {
    const { scope, name, pod, probe, reason } = each;
    const text = `${scope}/${name} ${pod} ${probe} ${verdictOf(each).label} ${reason}`;
    return words.every((word) => text.toLowerCase().includes(word));
  });
}

export function probeSection({ probes, time }: Status, query: string): Section | undefined {
  if (probes.length === 0) return undefined;
  const sorted = worstFirst(probes, (each) => verdictOf(each).tone);
  const shown = matching(sorted, query);
  const filter = html`
    <form role="search">
      <input id="filter" type="search" name="q" value="${query}"
        placeholder="Filter by name, state or reason" aria-label="Filter the probes">
    </form>
  `;
  return {
    id: "probes",
    title: "Probes",
    tone: verdictOf(sorted[0]).tone,
    summary: tally(sorted.map(verdictOf)),
    tools: query || probes.length > MOST_WITHOUT_FILTER ? filter : undefined,
    body: shown.length > 0
      ? rows(shown, (each) => row(each, time))
      : html`<p class="note">No probe matches.</p>`,
  };
}
