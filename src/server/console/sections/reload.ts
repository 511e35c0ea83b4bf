import { html } from "hono/html";
import type { Visit } from "../view.ts";
import type { Section } from "./section.ts";

export function reloadSection({ status: { daemons: [{ reload_error }] } }: Visit): Section | undefined {
  if (!reload_error) return undefined;
  return {
    id: "reload",
    title: "Reload refused",
    urgency: "bad",
    findings: [{ text: "The last reload was refused", href: "#reload" }],
    summary: "the configuration from before is still in force",
    body: html`<p class="reason">${reload_error}</p>`,
  };
}
