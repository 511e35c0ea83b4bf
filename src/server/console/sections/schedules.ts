import { html } from "hono/html";
import type { ScheduleStatus } from "../../../status/status.ts";
import { distance, dotted, type Html, rowId, rows } from "../parts.ts";
import type { Visit } from "../view.ts";
import type { Section } from "./section.ts";

function scheduleRow({ name, cron, timezone, last_firing, next_firing }: ScheduleStatus, now: string): Html {
  const last = last_firing ? html`${distance(last_firing, now)} ago` : "never";
  return html`
    <li id="${rowId("schedule", name)}">
      <div class="name"><b>${name}</b><small>${dotted(cron, timezone)}</small></div>
      <div class="figures">
        <span><small>last</small><b>${last}</b></span>
        ${next_firing && html`<span><small>next</small><b>in ${distance(next_firing, now)}</b></span>`}
      </div>
    </li>
  `;
}

export function scheduleSection({ status: { schedules, time } }: Visit): Section | undefined {
  if (schedules.length === 0) return undefined;
  return {
    id: "schedules",
    title: "Schedules",
    urgency: "good",
    body: rows(schedules, (schedule) => scheduleRow(schedule, time)),
  };
}
