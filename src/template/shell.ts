import { asText } from "../util/json.ts";
import { TemplateError } from "./error.ts";
import type { Template } from "./parse.ts";
import { render, type Scope } from "./render.ts";
import { type Quoting, ShellScanner } from "./shell_scanner.ts";

export interface ShellCommand {
  readonly script: string;
  /** The notification's values, which the script reads from these environment variables. */
  readonly values: { variable: string; name: string; text: string }[];
}

const REFERENCE: Record<Quoting, (variable: string) => string> = {
  none: (variable) => `"\${${variable}}"`,
  double: (variable) => `\${${variable}}`,
  single: (variable) => `'"\${${variable}}"'`,
  comment: () => "",
};

/**
 * A notification's text never enters the script, only a reference to a variable that holds it.
 * If the scanner misjudges the quoting, the result is wrong text, and never code.
 */
export function renderShell(template: Template, scope: Scope): ShellCommand {
  const scanner = new ShellScanner();
  const values: ShellCommand["values"] = [];
  const script = render(template, scope, {
    text: (text) => scanner.addText(text),
    value(value, { root, name }) {
      const text = asText(value);
      if (root === "env") {
        scanner.addText(text);
        return text;
      }
      // A line break uses up a backslash that would escape the reference's first character.
      const lead = scanner.escaping ? "\n" : "";
      scanner.addText(lead);
      const refusal = scanner.refusal();
      if (refusal) throw new TemplateError(template.context, refusal, "ValueAfterUnsupportedShellSyntax");
      scanner.addValue();
      const variable = `BELLHOP_VALUE_${values.length + 1}`;
      values.push({ variable, name, text });
      return lead + REFERENCE[scanner.quoting](variable);
    },
  });
  return { script, values };
}
