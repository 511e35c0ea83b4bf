import { forPod, type Probe } from "../config/probes.ts";
import type { Pod } from "../config/services.ts";
import { lenientDecoder } from "../util/charset.ts";
import type { Clock } from "../util/clock.ts";
import { formatDuration } from "../util/duration.ts";
import { shorten } from "../util/text.ts";
import { USER_AGENT } from "../model/version.ts";
import { type Header, headerValue, transportError } from "../io/http.ts";
import { LocalFailure } from "../io/local_failure.ts";
import { runProgram } from "../io/process.ts";
import type { Reply } from "../io/reply.ts";
import type { Runtime } from "../io/runtime.ts";
import { inheritedEnv } from "../triggers/command_env.ts";
import type { Subject } from "./subject.ts";

export { LocalFailure };

/** Why a sample failed, or undefined if it passed. */
type Verdict = string | undefined;

const SEARCHED_BYTES = 1024 * 1024;
const STALL = 100;

async function contains(reply: Reply, wanted: string): Promise<boolean> {
  // Many servers call every page Latin-1, and that is no outage: so it is searched as UTF-8 too.
  const readings = [...new Set([reply.otherCharset, undefined])]
    .map((charset) => ({ decode: lenientDecoder(charset), seen: "" }));
  let size = 0;
  for await (const chunk of reply.chunks()) {
    for (const reading of readings) {
      reading.seen = reading.seen.slice(-wanted.length) + reading.decode(chunk);
      if (reading.seen.includes(wanted)) return true;
    }
    if ((size += chunk.length) > SEARCHED_BYTES) break;
  }
  return false;
}

async function httpGet(
  { url, scheme = "http", path, port, http_headers, body_contains }: NonNullable<Probe["http_get"]>,
  pod: Pod,
  { http }: Runtime,
  signal: AbortSignal,
): Promise<Verdict> {
  const host = pod.host.includes(":") ? `[${pod.host}]` : pod.host;
  const headers: Header[] = Object.entries(http_headers);
  if (!headerValue(headers, "user-agent")) headers.push(["User-Agent", USER_AGENT]);
  const target = forPod(url ?? `${scheme}://${host}:${pod.port ?? port}${path}`, { ...pod, host });
  const reply = await http.send({ method: "GET", url: target, headers, fresh: true }, signal);
  const passed = reply.status >= 200 && reply.status < 400;
  if (passed && body_contains) {
    return await contains(reply, body_contains) ? undefined : "the reply lacks the expected text";
  }
  await reply.discard();
  return passed ? undefined : `HTTP ${reply.status}`;
}

async function tcpSocket(pod: Pod, port: number, signal: AbortSignal): Promise<Verdict> {
  (await Deno.connect({ hostname: pod.host, port, signal })).close();
  return undefined;
}

/** What commands that act on a pod are told of it. */
export function podEnv({ service, pod: { name, ordinal, host } }: Subject): Record<string, string> {
  return {
    ...inheritedEnv([], service.inheritEnv),
    BELLHOP_POD: name,
    BELLHOP_ORDINAL: String(ordinal),
    BELLHOP_HOST: host,
  };
}

export const KILLED = "killed by a signal";

async function exec(
  command: string[],
  subject: Subject,
  { clock }: Runtime,
  signal: AbortSignal,
): Promise<Verdict> {
  const program = { argv: command.map((word) => forPod(word, subject.pod)), env: podEnv(subject) };
  const { code } = await runProgram(program, clock, signal);
  if (code === 0) return undefined;
  return code < 0 ? KILLED : `exit code ${code}`;
}

/**
 * A timer that comes late shows that we were stalled, and a reply may be waiting.
 * That time is given back, once.
 */
function afterTimeout(clock: Clock, timeout: number, giveUp: () => void): () => void {
  const due = clock.elapsed() + timeout;
  let cancel = clock.after(timeout, () => {
    const lost = clock.elapsed() - due;
    if (lost > STALL) cancel = clock.after(Math.min(lost, timeout), giveUp);
    else giveUp();
  });
  return () => cancel();
}

/**
 * Takes one sample. Aborting `sampling` cuts it short, as its timeout does.
 * Rejects only with a LocalFailure, when bellhop lacked the means to take it.
 */
export async function takeSample(
  subject: Subject,
  runtime: Runtime,
  sampling: AbortController,
): Promise<Verdict> {
  const [{ probe, pod }, { signal }] = [subject, sampling];
  const cancel = afterTimeout(runtime.clock, probe.timeout, () => sampling.abort());
  try {
    if (probe.http_get) return await httpGet(probe.http_get, pod, runtime, signal);
    if (probe.exec) return await exec(probe.exec.command, subject, runtime, signal);
    return await tcpSocket(pod, pod.port ?? probe.tcp_socket!.port!, signal);
  } catch (error) {
    const { kind, summary } = transportError(error);
    if (kind === "local") throw new LocalFailure(summary);
    return signal.aborted ? `timeout after ${formatDuration(probe.timeout)}` : shorten(summary, 200);
  } finally {
    cancel();
  }
}
