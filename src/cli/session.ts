import { resolve } from "node:path";
import { formatProblem } from "../config/error.ts";
import { lint, withSeverity } from "../config/lint.ts";
import { type Config, load } from "../config/load.ts";
import { defaultDataDir, findConfigFile } from "../config/locations.ts";
import { readCaBundles } from "../config/tls.ts";
import { systemClock } from "../util/clock.ts";
import { systemEnv } from "../util/env.ts";
import { BellhopError } from "../util/errors.ts";
import { Health } from "../model/health.ts";
import type { Log } from "../util/log.ts";
import { statIfExists } from "../io/files.ts";
import { HttpSender } from "../io/http.ts";
import { Output } from "../io/output.ts";
import type { Runtime } from "../io/runtime.ts";
import type { Store } from "../store/store.ts";
import { findJournal, type JournalContext, openJournal } from "../store/open.ts";
import type { Arguments } from "./arguments.ts";
import { createLog } from "./logger.ts";
import { dropNodeShim } from "./node_shim.ts";
import { say } from "./stderr.ts";

/** One run of a command: its arguments, its streams, and the settings that these resolve to. */
export class Session {
  readonly clock = systemClock;
  readonly env = systemEnv;
  readonly health = new Health(systemClock);
  readonly log: Log;
  readonly stdout: Output;
  /** Whoever read standard output has gone, which ends a run quietly. */
  stdoutClosed = false;
  #stop = new AbortController();
  #senders = new Map<string, HttpSender>();
  #journal: Promise<Store | undefined> | undefined;

  constructor(readonly args: Arguments) {
    dropNodeShim();
    const { env, clock } = this;
    const format = args.get("log-format") ?? (Deno.stderr.isTerminal() ? "text" : "json");
    const verbosity = args.all("verbose").length;
    this.log = createLog({
      json: format === "json",
      color: this.#colors(Deno.stderr),
      verbosity,
      env,
      clock,
    });
    this.stdout = new Output(Deno.stdout, {
      color: this.#colors(Deno.stdout),
      // Elsewhere a cursor or a parked delivery depends on each line being out.
      buffered: args.topic === "dispatch",
      onClosed: () => {
        if (!this.needsStdout) return;
        this.stdoutClosed = true;
        this.#stop.abort();
      },
    });
  }

  #colors(stream: { isTerminal(): boolean }): boolean {
    const when = this.args.get("color");
    return when === "always" || (when === "auto" && stream.isTerminal() && !this.env("NO_COLOR"));
  }

  /** The daemon has other work, so a broken standard output fails only an echo. */
  get needsStdout(): boolean {
    return this.args.topic !== "listen";
  }

  /** Whether results are for a program, and not for a person. */
  get wantsJson(): boolean {
    return this.args.has("json") || !this.stdout.isTerminal;
  }

  /** The flag, or else the variable. An empty variable counts as unset. */
  option(flag: string, variable: string): string | undefined {
    return this.args.get(flag) ?? (this.env(variable) || undefined);
  }

  /** From now on the first SIGINT or SIGTERM aborts the returned signal, and a second exits at once. */
  stopOnSignal(): AbortSignal {
    let signalled = false;
    for (const signal of ["SIGINT", "SIGTERM"] as const) {
      Deno.addSignalListener(signal, () => {
        if (signalled) Deno.exit(130);
        signalled = true;
        if (Deno.stderr.isTerminal()) say("Stopping after the running attempt. Ctrl+C again exits at once.");
        this.#stop.abort();
      });
    }
    return this.#stop.signal;
  }

  loadConfig(
    files: readonly string[] = [],
    { readsFile = false, mustExist = false, outline = false } = {},
  ): Config {
    let configFile = findConfigFile(this.args.get("config"), this.env);
    // As in Aviso, an absent config file is an empty one.
    if (configFile !== undefined && !mustExist && !statIfExists(configFile)) {
      this.log("warn", "cli.config.missing", `the config file ${configFile} does not exist`);
      configFile = undefined;
    }
    const baseUrl = this.option("base-url", "AVISO_BASE_URL");
    return load({ configFile, files, env: this.env, baseUrl, readsFile, outline });
  }

  /** For commands that run no probe and open no port, and so can do without those secrets. */
  loadOutline(): Config {
    return this.loadConfig([], { outline: true });
  }

  /** Undefined where nothing names one and there is no HOME. */
  findDataDir({ settings }: Config): string | undefined {
    const named = this.option("data-dir", "BELLHOP_DATA_DIR");
    return named ? resolve(named) : settings.data_dir ?? defaultDataDir(this.env);
  }

  journalContext(config: Config): JournalContext {
    return { settings: config.journal, dataDir: this.findDataDir(config), clock: this.clock, log: this.log };
  }

  /** Creates the journal if there is none. It stays open until `close`. */
  async journal(config: Config): Promise<Store> {
    return (await (this.#journal ??= openJournal(this.journalContext(config))))!;
  }

  journalIfAny(config: Config): Promise<Store | undefined> {
    return this.#journal ??= findJournal(this.journalContext(config));
  }

  async existingJournal(config: Config): Promise<Store> {
    const journal = await this.journalIfAny(config);
    if (journal) return journal;
    throw new BellhopError(
      `there is no journal in ${this.findDataDir(config)}`,
      "Give the daemon's --config or --data-dir, or --base-url for an Aviso server.",
    );
  }

  async close(): Promise<void> {
    await this.#journal?.then((journal) => journal?.close(), () => {});
  }

  /** Logs what `check` would complain of. */
  warnAbout(config: Config): void {
    for (const problem of withSeverity(lint(config, this.env), "check-error", "warning")) {
      this.log("warn", "cli.config.warning", formatProblem(problem));
    }
  }

  caBundlePaths({ settings }: Config): string[] {
    return this.args.has("ca-bundle") ? this.args.all("ca-bundle") : settings.tls?.ca_bundle ?? [];
  }

  caCerts(config: Config): string[] {
    return readCaBundles(this.caBundlePaths(config));
  }

  /** One for each set of CA bundles, or every reload would leave a pool of connections behind. */
  sender(config: Config): HttpSender {
    const caCerts = this.caCerts(config);
    return this.#senders.getOrInsertComputed(caCerts.join(), () => new HttpSender(caCerts));
  }

  runtime(config: Config): Runtime {
    const { clock, log, health, env, stdout } = this;
    return { clock, log, health, env, stdout, http: this.sender(config) };
  }
}
