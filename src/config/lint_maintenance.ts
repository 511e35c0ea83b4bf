import { servicePattern } from "../model/service_pattern.ts";
import { didYouMean } from "../util/spelling.ts";
import type { Problem } from "./error.ts";
import type { MaintenanceWindow } from "./maintenance.ts";
import { type Service, serviceKey } from "./services.ts";

/** A mistyped pattern would leave the real service alerting. */
export function idlePatterns(
  { services: patterns, place }: MaintenanceWindow,
  services: readonly Service[],
): Problem[] {
  const keys = services.map(serviceKey);
  return patterns.filter((pattern) => !keys.some(servicePattern(pattern))).map((pattern) =>
    place.at("services").problem(`has ${pattern}, which matches no service${didYouMean(pattern, keys)}`)
  );
}
