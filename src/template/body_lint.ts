import { tryParseJson } from "../util/json.ts";
import { isJsonBody, renderJson } from "./body.ts";
import type { Node, Template } from "./parse.ts";

// Each section doubles the number of bodies to try.
const MAX_SECTIONS = 8;

type Section = Extract<Node, { body: unknown }>;

function sectionsOf(nodes: readonly Node[]): Section[] {
  return nodes.flatMap((node) => "body" in node ? [node, ...sectionsOf(node.body)] : []);
}

/** What is left when each of `given` gives its body once, and the others nothing. They stay as marks. */
function unfold(nodes: readonly Node[], given: readonly Section[]): Node[] {
  return nodes.flatMap((node) => {
    if (!("body" in node)) return [node];
    return given.includes(node) ? [node, ...unfold(node.body, given)] : [];
  });
}

/** Tries the most obliging values: text before a colon, and elsewhere digits, which fit in a number too. */
function canBeJson({ context }: Template, unfolded: readonly Node[]): boolean {
  let beforeColon = false;
  const nodes = unfolded.toReversed().flatMap((node): Node[] => {
    if (node.type === "text") {
      if (node.text.trim() !== "") beforeColon = node.text.trimStart().startsWith(":");
      return [node];
    }
    if (node.type !== "value") return [];
    const standIn = beforeColon ? "aaaa" : 1111;
    beforeColon = false;
    return [{ ...node, expression: { ...node.expression, filters: [() => standIn] } }];
  }).reverse();
  const body = renderJson({ context, nodes }, { notification: undefined, env: () => undefined });
  return tryParseJson(body) !== undefined;
}

/** Says so if no values could make a JSON body valid, at all or once one of its sections gives its body. */
export function jsonBodyWarning(template: Template, contentType: string): string | undefined {
  const sections = sectionsOf(template.nodes);
  if (!isJsonBody(template, contentType) || sections.length > MAX_SECTIONS) return undefined;
  const unproven = new Set(sections);
  let isEverValid = false;
  for (let choice = 2 ** sections.length - 1; choice >= 0; choice--) {
    const unfolded = unfold(template.nodes, sections.filter((_, index) => choice >> index & 1));
    if (!canBeJson(template, unfolded)) continue;
    isEverValid = true;
    for (const node of unfolded) unproven.delete(node as Section);
    if (unproven.size === 0) return undefined;
  }
  const [broken] = unproven;
  const when = isEverValid ? ` when the section ${broken.expression.name} gives its body` : "";
  return `can never be valid JSON${when}: check its commas, quotes and brackets`;
}
