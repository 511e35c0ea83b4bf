import manifest from "../../deno.json" with { type: "json" };

export const VERSION: string = manifest.version;
export const USER_AGENT = `bellhop/${VERSION}`;
