import assert from "node:assert/strict";
import { ConfigError } from "../../src/config/error.ts";
import { lint } from "../../src/config/lint.ts";
import { load } from "../../src/config/load.ts";
import { type Json, parseJson } from "../../src/util/json.ts";
import { Workspace } from "../support/bellhop.ts";

const url = "http://127.0.0.1:1/";
const request = { url, timeout: "1s", retry_on: [429], sign: { secret: "c2VjcmV0" } };
const timing = { initial_delay: "1s", period: "1s", timeout: "1s", failure_threshold: 1 };

/** Sections that are valid as they stand. */
const SECTIONS: Json[] = [
  { base_url: url, timeout: "1s", tls: { ca_bundle: ["ca.pem"] }, auth: { bearer_token: "t" } },
  { listeners: [{ name: "n", event: "e", source: "journal", from_id: 1, on_failure: "park" }] },
  { listeners: [{ event: "e", identifiers: { a: { between: [1, 2] } }, from_date: "2026-06-01" }] },
  { listeners: [{ event: "e", where: { "payload.a": { in: [1] } }, concurrency: 2, order_by: "payload" }] },
  ...[
    { type: "log", path: "out", id: "a", retries: 1, required: true, rate: "1/s" },
    { type: "command", command: "true", env: { A: "b" }, working_dir: ".", stdin: true },
    { type: "webhook", ...request, method: "PUT", headers: { A: "b" }, body_template: "{}" },
    { type: "teams", url, title_template: "t" },
  ].map((trigger) => ({ listeners: [{ event: "e", triggers: [trigger] }] })),
  ...[
    { kind: "redis", replicas: 1, host: "h", ports: [1, "2:3"], env_from: [], restart: "true" },
    {
      pods: [{ name: "p", host: "h", port: 1 }],
      probes: { startup: { tcp_socket: { port: 1 }, ...timing } },
    },
    { probes: { liveness: { http_get: { path: "/", port: 1, scheme: "http", http_headers: { A: "b" } } } } },
    { probes: { liveness: { heartbeat: { every: "1h" } }, readiness: { exec: { command: ["true"] } } } },
    { on_probe: { failure: [{ id: "a", url, method: "PUT", body: { a: 1 }, attempts: 1 }] } },
  ].map((keys) => ({ services: [{ scope: "s", name: "n", ...keys }] })),
  { http: { listen: "127.0.0.1:1", max_body: "1MB", hooks: { h: { identifiers: { a: "header.a" } } } } },
  { http: { token: "t", hooks: { h: { verify: { scheme: "github", secret: "s" } } } } },
  { journal: { retention: "1d", max_size: 1, url: ["nats://127.0.0.1:1"] } },
  { assets: { a: "a.json", b: { text: "{}" } } },
] as Json[];

// `String` and `Number` throw for a number that keeps its digits, and for a mapping with a key `toString`.
const ODD_VALUES = parseJson(`[
  1.10, [1.10], {"toString": 1, "host": 1.10}, null, true, -1, 1e999, "", "\\u0000", "\\ud800", "\${", "{{", [], [[]], {}
]`) as Json[];

/** Each copy of `value` that has `odd` in one of its places. */
function* withOneChange(value: Json, odd: Json): Generator<Json> {
  yield odd;
  if (typeof value !== "object" || value === null) return;
  for (const [key, item] of Object.entries(value)) {
    for (const changed of withOneChange(item, odd)) {
      yield Array.isArray(value) ? value.with(Number(key), changed) : { ...value, [key]: changed };
    }
  }
}

Deno.test("any kind of value at any key loads, or is a problem with a place", () => {
  using space = new Workspace();
  const env = () => undefined;
  const check = (written: Json) => {
    const config = load({ files: [space.write("c.yaml", JSON.stringify(written))], env });
    lint(config, env);
  };
  const crashes: string[] = [];
  for (const section of SECTIONS) {
    check(section);
    for (const written of ODD_VALUES.flatMap((odd) => [...withOneChange(section, odd)])) {
      try {
        check(written);
      } catch (error) {
        const hasPlaces = error instanceof ConfigError && error.problems.every(({ line }) => line);
        if (!hasPlaces) crashes.push(`${JSON.stringify(written)}: ${error}`);
      }
    }
  }
  assert.deepEqual(crashes, []);
});
