import { html } from "hono/html";
import type { ActionStatus } from "../../../status/action.ts";
import { details, isUnderWay, verdictOf } from "../outcomes.ts";
import { badge, card, distance, heading, type Html, moment, note, rowId } from "../parts.ts";
import type { Content, Visit } from "../view.ts";

function row(action: ActionStatus, now: string): Html {
  const { id, subject, accepted_at } = action;
  const lines = details(action);
  return html`
    <li id="${rowId("action", id)}">
      ${badge(verdictOf(action))}
      <div class="name"><b>${subject}</b><small>${distance(accepted_at, now)} ago · ${moment(
        accepted_at,
      )}</small></div>
      ${lines.length > 0 && html`<p class="reason">${lines.join("\n")}</p>`}
    </li>
  `;
}

export default function activity({ actions, status: { time } }: Visit): Content {
  const underWay = actions.filter(isUnderWay).length;
  const list = card({
    id: "activity",
    title: "Actions",
    summary: `${underWay} under way · newest first`,
    body: actions.length > 0
      ? html`<ul>${actions.map((each) => row(each, time))}</ul>`
      : note("There has been none."),
  });
  const about =
    html`<small>What this daemon has been asked to do since it started, here or through its routes.</small>`;
  return {
    title: "Activity",
    body: html`${heading("Activity", about)}${list}`,
    ...underWay > 0 && { refresh: "often" },
  };
}
