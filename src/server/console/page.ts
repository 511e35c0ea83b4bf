import { hash } from "node:crypto";
import { html, raw } from "hono/html";
import { printable } from "../../util/text.ts";
import type { Status } from "../../status/status.ts";
import { deliverySection, parkedSection } from "./deliveries.ts";
import { listenerSection } from "./listeners.ts";
import { distance, type Html, icon, type Section, SHAPES, type Tone, worstFirst } from "./parts.ts";
import { probeSection } from "./probes.ts";
import { waitingSection } from "./waiting.ts";
import script from "./browser.js" with { type: "text" };
import frame from "./frame.css" with { type: "text" };
import phone from "./phone.css" with { type: "text" };
import sections from "./sections.css" with { type: "text" };

const style = frame + sections + phone;

// Both are inline, so that the page is one request wherever it is mounted.
const STYLE = raw(`<style>${style}</style>`);
const SCRIPT = raw(`<script type="module">${script}</script>`);

const POLICY = [
  "default-src 'none'",
  `script-src 'sha256-${hash("sha256", script, "base64")}'`,
  `style-src 'sha256-${hash("sha256", style, "base64")}'`,
  "img-src data:",
  "connect-src 'self'",
  "form-action 'self'",
  "base-uri 'none'",
  "frame-ancestors 'none'",
];

const HEADERS = {
  "Content-Type": "text/html; charset=utf-8",
  "Content-Security-Policy": POLICY.join("; "),
  "Cache-Control": "no-store",
  "Referrer-Policy": "same-origin",
  "X-Content-Type-Options": "nosniff",
};

function favicon(tone: Tone, fill: string): string {
  const { outline, mark } = SHAPES[tone];
  const paths =
    `<path d="${outline}" fill="${fill}"/><path d="${mark}" fill="none" stroke="#fff" stroke-width="2"/>`;
  const svg = `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 16 16">${paths}</svg>`;
  return `data:image/svg+xml,${encodeURIComponent(svg)}`;
}

const FAVICONS = {
  good: favicon("good", "#1a7f4b"),
  bad: favicon("bad", "#c62f35"),
  quiet: favicon("quiet", "#626b78"),
};

function reloadSection({ daemons: [{ reload_error }] }: Status): Section | undefined {
  if (!reload_error) return undefined;
  return {
    id: "reload",
    title: "Reload refused",
    tone: "bad",
    summary: "the configuration from before is still in force",
    body: html`<p class="reason">${reload_error}</p>`,
  };
}

function sectionsOf(status: Status, query: string): Html[] {
  const all = [
    reloadSection(status),
    parkedSection(status),
    waitingSection(status),
    listenerSection(status),
    probeSection(status, query),
    deliverySection(status),
  ].filter((section) => section !== undefined);
  // Only trouble moves a section, and parked or waiting deliveries must not sink below a hundred probes.
  const rank = ({ id, tone }: Section): Tone =>
    id === "parked" || id === "waiting" || tone === "bad" ? "bad" : "good";
  return worstFirst(all, rank).map(({ id, title, summary, tools, body }) =>
    html`
      <section id="${id}">
        <header><h2>${title}</h2><small>${summary}</small>${tools}</header>
        ${body}
      </section>
    `
  );
}

function page(status: Status, query: string): Html {
  const { ok, problems, version, time, daemons: [{ started_at }] } = status;
  const [tone, verdict] = ok ? ["good", "All is well"] as const : ["bad", "Needs attention"] as const;
  const uptime = distance(started_at, time);
  const asOf = html`<time id="as-of" datetime="${time}">${time.slice(11, 19)} UTC</time>`;
  const details = ok
    ? ["No probe is unhealthy, no listener is down and nothing waits or is parked"]
    : problems;
  return html`
    <!DOCTYPE html>
    <html lang="en">
      <head>
        <meta charset="utf-8">
        <meta name="viewport" content="width=device-width, initial-scale=1">
        <title>${verdict} · bellhop</title>
        <link rel="icon" href="${FAVICONS[tone]}" data-unreachable="${FAVICONS.quiet}">
        <noscript><meta http-equiv="refresh" content="10"></noscript>
        ${STYLE}
      </head>
      <body>
        <div id="unreachable" role="alert" hidden>${icon("warn")}<span></span></div>
        <main>
          <header id="masthead">
            <b>bellhop</b>
            <small>${version} · up ${uptime} · as of ${asOf}</small>
          </header>
          <div id="verdict" class="${tone}">
            ${icon(tone)}
            <div><h1>${verdict}</h1><ul>${details.map((detail) => html`<li>${detail}</li>`)}</ul></div>
          </div>
          ${sectionsOf(status, query)}
        </main>
        <div id="outcome" hidden><p role="status"></p><button>Close</button></div>
        ${SCRIPT}
      </body>
    </html>
  `;
}

/** The status page. `query` narrows the probes down. */
export async function renderPage(status: Status, query: string): Promise<Response> {
  // Escaping the whole page leaves no field out. Line breaks and tabs are plain white space in HTML.
  const text = String(await page(status, query)).replaceAll("\r\n", "\n").replace(/[^\n\t]+/g, printable);
  return new Response(text, { headers: HEADERS });
}
