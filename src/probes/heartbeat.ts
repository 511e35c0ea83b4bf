import { MINUTE, SECOND } from "../util/duration.ts";
import { reasonOf } from "../util/errors.ts";
import { JournalUnavailable } from "../store/store.ts";
import { applyMiss, applyPing, awaitPing, dueTransition, type ProbeState, silentSince } from "./machine.ts";
import type { MonitorContext } from "./monitor.ts";
import { clearOwnProblem, raiseOwnProblem } from "./own_problems.ts";
import { restarts, seriesOf, type Subject } from "./subject.ts";

// Another worker's ping or a silence's end comes unannounced.
const LONGEST_WAIT = 5 * SECOND;
const LONGEST_CATCH_UP = MINUTE;

/**
 * The daemon's countdown to one heartbeat's deadline. It runs on the monotonic clock, and only while a ping
 * would be noticed. Where it parts from the stored deadline, it corrects that.
 */
export class Heartbeat {
  readonly #every: number;
  readonly #interval: number;
  #left = 0;
  /** How much may still be added for pings to catch up. Bounded, or repeated stalls would hide a dead job. */
  #spare = 0;
  /** The stored state that the countdown has taken in. */
  #seen: ProbeState | undefined;
  #counted = { elapsed: 0, stalled: 0, jumps: 0 };
  /** How long a shared journal has been away. Other workers may be hearing the pings meanwhile. */
  #outage: number | undefined;
  #isUnsaved = false;

  constructor(private readonly subject: () => Subject, private readonly context: () => MonitorContext) {
    const { every, grace } = subject().probe.heartbeat!;
    this.#every = every;
    this.#interval = every + grace;
  }

  /** Records a ping, or with `failure` a reported failure. Resolves once it is on disk. */
  async ping(failure?: string): Promise<void> {
    const [subject, { stateStore, runtime }] = [this.subject(), this.context()];
    const now = runtime.clock.now();
    // The job is alive, whether or not that can be stored.
    this.#countDown();
    this.#renew(this.#interval);
    const change = (old: ProbeState): ProbeState =>
      applyPing(old, subject.probe, now, restarts(subject), failure);
    try {
      await stateStore.observe(seriesOf(subject), subject.service.kind, change, true);
      clearOwnProblem(runtime, "pings");
    } catch (error) {
      this.#cannotStore(error);
      throw error;
    }
  }

  /** Fails the heartbeat if its time is up. */
  async check(): Promise<ProbeState> {
    const [subject, { stateStore, runtime, runtime: { clock } }] = [this.subject(), this.context()];
    const [series, { kind }, { isShared }] = [seriesOf(subject), subject.service, stateStore.journal];
    try {
      this.#takeIn(await stateStore.update(series, (old) => awaitPing(old, clock.now()), isShared));
      if (this.#isUnsaved) await this.#save();
      if (this.#outage !== undefined) clearOwnProblem(runtime, "pings");
      this.#outage = undefined;
      const change = (old: ProbeState): ProbeState =>
        this.#left <= 0 && this.#hasSeen(old)
          ? applyMiss(old, subject.probe, clock.now(), restarts(subject))
          : old;
      return await stateStore.observe(series, kind, change, isShared);
    } catch (error) {
      this.#cannotStore(error);
      this.#outage ??= 0;
      this.#countDown();
      return await stateStore.observe(series, kind, (old) => old);
    }
  }

  /** Milliseconds until the next check. */
  wait(state: ProbeState | undefined): number {
    if (!state || dueTransition(state) || this.#outage !== undefined) return SECOND;
    const longest = this.#isUnsaved ? SECOND : LONGEST_WAIT;
    return state.phase === "unhealthy" ? longest : Math.min(this.#left, longest);
  }

  #cannotStore(error: unknown): void {
    if (!(error instanceof JournalUnavailable)) throw error;
    this.#isUnsaved = true;
    raiseOwnProblem(this.context().runtime, "pings", `pings cannot be stored: ${reasonOf(error)}`);
  }

  #hasSeen(state: ProbeState): boolean {
    return state.pingedAt === this.#seen?.pingedAt && silentSince(state) === silentSince(this.#seen!);
  }

  #renew(left: number): void {
    this.#left = Math.max(this.#left, left);
    this.#spare = Math.min(this.#interval, LONGEST_CATCH_UP);
  }

  /** Pings that were held up, or that are sent again, get as long to arrive as we were away. */
  #allowCatchUp(away: number): void {
    const wanted = Math.min(away, this.#interval, LONGEST_CATCH_UP) - this.#left;
    const added = Math.max(0, Math.min(wanted, this.#spare));
    this.#left += added;
    this.#spare -= added;
  }

  /** Returns for how long we have listened since the last call. */
  #countDown(): number {
    const { stalls, runtime: { clock } } = this.context();
    const before = this.#counted;
    const { elapsed, stalled, jumps } = this.#counted = { ...stalls.read(), elapsed: clock.elapsed() };
    if (!this.#seen) return 0;
    const passed = elapsed - before.elapsed;
    const away = this.#outage === undefined ? Math.min(passed, stalled - before.stalled) : passed;
    if (this.#outage !== undefined) this.#outage += passed;
    this.#left = Math.max(0, this.#left - (passed - away));
    this.#allowCatchUp(this.#outage ?? away);
    this.#isUnsaved ||= away > 0 || jumps > before.jumps;
    return passed - away;
  }

  #takeIn(state: ProbeState): void {
    const listened = this.#countDown();
    const age = this.context().runtime.clock.now() - silentSince(state)!;
    const silence = Math.max(0, age);
    if (!this.#seen) {
      this.#renew(this.#interval - silence);
      // The ping may have been sent while we were not running.
      if (silence > this.#every) this.#allowCatchUp(silence);
      this.#isUnsaved ||= age < 0;
    } else if (state.pingedAt !== this.#seen.pingedAt) {
      // It came since the last look, whatever the clock that stamped it says.
      this.#renew(this.#interval - Math.min(silence, listened));
    } else if (!this.#hasSeen(state)) this.#left = Math.max(this.#left, this.#interval - silence);
    this.#seen = state;
  }

  /** Hands the countdown on to other workers and to the next process. */
  async #save(): Promise<void> {
    const { stateStore, runtime: { clock } } = this.context();
    const countedFrom = Math.round(clock.now() + this.#left - this.#interval);
    const change = (old: ProbeState): ProbeState => this.#hasSeen(old) ? { ...old, countedFrom } : old;
    try {
      const state = await stateStore.update(seriesOf(this.subject()), change, true);
      if (state.countedFrom !== countedFrom) return;
      this.#seen = state;
      this.#isUnsaved = false;
    } catch (error) {
      // Every ping for a journal of our own comes to us, so the countdown goes on from memory.
      if (stateStore.journal.isShared) throw error;
      this.#cannotStore(error);
    }
  }
}
