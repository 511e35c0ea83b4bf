import { compileGlob } from "./glob.ts";

/** Tests a service's `scope/name` against a glob. A service with no scope also answers to its bare name. */
export function servicePattern(pattern: string): (key: string) => boolean {
  const matches = compileGlob(pattern);
  return (key) => key === pattern || matches(key) || (key.startsWith("/") && matches(key.slice(1)));
}
