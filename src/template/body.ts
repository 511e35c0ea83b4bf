import { asText, stringify, tryParseJson } from "../util/json.ts";
import { encodeBody } from "../io/encode_body.ts";
import { isFormType, isJsonType } from "../io/media_type.ts";
import { TemplateError } from "./error.ts";
import type { Expression, Node, Template } from "./parse.ts";
import { type Destination, render, renderText, type Scope } from "./render.ts";
import { percentEncode } from "./url.ts";

/** The first character that the author wrote, or "" if a value comes before it. */
function opening(nodes: readonly Node[]): string | undefined {
  for (const node of nodes) {
    if (node.type === "value") return "";
    const first = node.type === "text" ? node.text.trimStart()[0] : opening(node.body);
    if (first !== undefined) return first;
  }
}

export function isJsonBody({ nodes }: Template, contentType: string): boolean {
  return isJsonType(contentType) && ["{", "["].includes(opening(nodes) ?? "");
}

/** Whether this piece of JSON text enters or leaves a string literal. */
function flipsQuoting(text: string): boolean {
  let flips = false;
  for (let at = 0; at < text.length; at++) {
    if (text[at] === "\\") at++;
    else if (text[at] === '"') flips = !flips;
  }
  return flips;
}

/** Refuses a section that would leave the values after it in an unknown quoting context. */
export function checkBody(template: Template, contentType: string): void {
  function flips(nodes: readonly Node[]): boolean {
    return nodes.reduce((flipped, node) => {
      if (node.type === "text") return flipped !== flipsQuoting(node.text);
      if (node.type !== "value" && flips(node.body)) {
        throw new TemplateError(template.context, node.expression.name, "SectionChangesQuoting");
      }
      return flipped;
    }, false);
  }
  if (isJsonBody(template, contentType)) flips(template.nodes);
}

function staysText({ filters }: Expression): boolean {
  return filters.findLast(({ gives }) => gives)?.gives === "text";
}

/**
 * Drops a comma that a section leaves before `]` or `}`. The author's text comes in pieces that end at
 * tags, so that is a comma which ends one piece, where the next one starts with the bracket.
 */
export function renderJson(template: Template, scope: Scope): string {
  let inString = false;
  let lastComma: number | undefined;
  const dropped: number[] = [];
  const body = render(template, scope, {
    text(text, at) {
      const written = text.trimEnd();
      if (written === "") return;
      if (lastComma !== undefined && /^\s*[\]}]/.test(written)) dropped.push(lastComma);
      inString = inString !== flipsQuoting(text);
      lastComma = !inString && written.endsWith(",") ? at + written.length - 1 : undefined;
    },
    value(value, expression) {
      lastComma = undefined;
      if (inString) return stringify(asText(value)).slice(1, -1);
      const isJsonText = typeof value === "string" && !staysText(expression) &&
        tryParseJson(value) !== undefined;
      return isJsonText ? value : stringify(value);
    },
  });
  return [-1, ...dropped].map((comma, index) => body.slice(comma + 1, dropped[index])).join("");
}

function formDestination(contentType: string): Destination {
  return { value: (value) => percentEncode(encodeBody(asText(value), contentType)) };
}

export function renderBody(template: Template, scope: Scope, contentType: string): string {
  if (isJsonBody(template, contentType)) return renderJson(template, scope);
  return isFormType(contentType)
    ? render(template, scope, formDestination(contentType))
    : renderText(template, scope);
}
