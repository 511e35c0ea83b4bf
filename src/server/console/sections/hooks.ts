import { html } from "hono/html";
import type { HookStatus } from "../../../status/status.ts";
import { distance, dotted, type Html, number, rowId, rows } from "../parts.ts";
import type { Visit } from "../view.ts";
import type { Section } from "./section.ts";

function isRefusing({ last_refusal, last_accepted }: HookStatus): boolean {
  return last_refusal !== null && last_refusal.at >= (last_accepted ?? "");
}

function hookRow(hook: HookStatus, place: number, now: string): Html {
  const { name, scheme, accepted, last_accepted, refused, last_refusal: refusal } = hook;
  const details = dotted(scheme, last_accepted && html`last accepted ${distance(last_accepted, now)} ago`);
  const reason = refusal &&
    html`<span>Last refusal, ${
      distance(refusal.at, now)
    } ago, with ${refusal.code}:</span> ${refusal.reason}`;
  return html`
    <li id="${rowId("hook", place)}">
      <div class="name"><b>/hooks/${name}</b><small>${details}</small></div>
      <div class="figures">
        <span><b>${number(accepted)}</b><small>accepted</small></span>
        <span><b>${number(refused)}</b><small>refused</small></span>
      </div>
      ${reason && html`<p class="reason ${!isRefusing(hook) && "past"}">${reason}</p>`}
    </li>
  `;
}

export function hookSection({ status: { hooks, time } }: Visit): Section | undefined {
  if (hooks.length === 0) return undefined;
  const refusingFirst = hooks.toSorted((a, b) => Number(isRefusing(b)) - Number(isRefusing(a)));
  return {
    id: "hooks",
    title: "Hooks",
    // Anyone can be refused, so that is no finding.
    urgency: "good",
    summary: "since the daemon started",
    body: rows(refusingFirst, (hook) => hookRow(hook, hooks.indexOf(hook), time)),
  };
}
