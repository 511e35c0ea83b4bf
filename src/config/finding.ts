import type { Problem } from "./error.ts";

/**
 * - `error` fails `check`, and keeps `listen` from starting.
 * - `check-error` fails `check`. A command that runs logs it and goes on.
 * - `listen-error` keeps `listen` from starting. It is fine for `dispatch`, so `check` only warns.
 * - `warning` is legal, and probably unintended.
 */
type Severity = "error" | "check-error" | "listen-error" | "warning";

export interface Finding extends Problem {
  readonly severity: Severity;
}

export const finding = (severity: Severity, problem: Problem): Finding => ({ ...problem, severity });

export function withSeverity(findings: readonly Finding[], ...severities: Severity[]): Finding[] {
  return severities.flatMap((wanted) => findings.filter(({ severity }) => severity === wanted));
}
