// Trouble of bellhop's own. The probes' and the heartbeat's checkers see whether others are blamed for it.
import { setTimeout as pause } from "node:timers/promises";
import { expectSuccess } from "../bench/command.ts";
import { DESCRIPTOR_LIMIT } from "./daemon.ts";
import type { Fault, Stage } from "./faults.ts";
import { PAST_DEADLINE } from "./feeds/heartbeat.ts";

const SILENT_PODS = 1200;

async function stop({ daemon }: Stage): Promise<void> {
  daemon.signal("SIGSTOP");
  await pause(PAST_DEADLINE);
  daemon.signal("SIGCONT");
}

/** A limit on file size makes writes fail as a full disk does, and needs no privileges. */
async function fillDisk({ site, daemon }: Stage): Promise<void> {
  const limit = async (size: string): Promise<void> =>
    expectSuccess(await site.spawn(["prlimit", `--pid=${daemon.pid}`, `--fsize=${size}:`]).exit());
  await limit("1");
  await pause(PAST_DEADLINE);
  await limit("unlimited");
  // An Aviso listener that could not save its cursor has stopped, until a reload.
  await daemon.reload();
}

async function addSilentPods({ daemon, configure }: Stage): Promise<void> {
  using silent = Deno.listen({ hostname: "127.0.0.1", port: 0 });
  const liveness = { http_get: { path: "/", port: silent.addr.port }, period: "500ms", timeout: "1m" };
  configure([{ scope: "soak", name: "silent", replicas: SILENT_PODS, probes: { liveness } }]);
  await daemon.reload();
  await pause(PAST_DEADLINE);
  configure([]);
  await daemon.reload();
}

async function holdConnections({ port }: Stage): Promise<void> {
  using connections = new DisposableStack();
  const request = new TextEncoder().encode("GET /healthz HTTP/1.1\r\nHost: 127.0.0.1\r\n\r\n");
  for (let count = 0; count < DESCRIPTOR_LIMIT + 20; count++) {
    const connection = connections.use(await Deno.connect({ hostname: "127.0.0.1", port }));
    // The daemon may turn it away.
    await connection.write(request).catch(() => {});
  }
  await pause(PAST_DEADLINE);
}

async function blockStderr({ site, daemon, port }: Stage): Promise<void> {
  using _unread = daemon.pauseStderr();
  // The first fill completes the read that is under way. Each ends once the pipe is full.
  const fill = `yes '' | dd of=/proc/${daemon.pid}/fd/2 oflag=nonblock`;
  await site.spawn(["sh", "-c", `${fill}; sleep 0.2; ${fill}`]).exit();
  // A reload is logged.
  daemon.signal("SIGHUP");
  await pause(PAST_DEADLINE);
  await fetch(`http://127.0.0.1:${port}/healthz`, { signal: AbortSignal.timeout(10_000) })
    .then((reply) => reply.bytes(), (cause) => {
      throw new Error("the daemon froze while its standard error was not read", { cause });
    });
}

export const OWN_TROUBLE: readonly Fault[] = [
  { name: "SIGSTOP", strike: stop },
  { name: "Disk full", strike: fillDisk },
  {
    name: "Job dies in a SIGSTOP",
    strike: async (stage) => void await Promise.all([stage.job.die(), stop(stage)]),
  },
  { name: "Silent pods", strike: addSilentPods },
  { name: "Idle connections", strike: holdConnections },
  { name: "Standard error unread", strike: blockStderr },
];
