// node:path's own code, from npm. The built-in loads node:assert with it, which slows every command's start.
import library from "path-browserify";

const path: Pick<typeof import("node:path"), "dirname" | "isAbsolute" | "join" | "resolve"> = library;

export const { dirname, join } = path;

/** The library would ask `process` for the working directory, and that is slower still to load. */
export function resolve(...parts: string[]): string {
  return path.resolve(...parts.some(path.isAbsolute) ? parts : [Deno.cwd(), ...parts]);
}
