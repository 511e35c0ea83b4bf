import { setTimeout as pause } from "node:timers/promises";
import type { Connection } from "./connection.ts";
import type { Fault } from "./faults.ts";
import { notificationFrame } from "./frames.ts";
import { filterFor, SCHEMAS } from "./schema.ts";
import type { ServerSettings } from "./settings.ts";
import type { Identifier, Start, Store, Stored } from "./store.ts";
import { type Body, boundOf } from "./validation.ts";

interface StreamSettings extends ServerSettings {
  readonly isNewer: boolean;
}

/** Writes the frames of one watch or replay, in the real server's order. */
export class Stream {
  constructor(
    private readonly connection: Connection,
    private readonly store: Store,
    private readonly body: Body,
    private readonly settings: StreamSettings,
    private readonly fault: Fault,
  ) {}

  async replay(): Promise<void> {
    const end = this.#resolveEnd();
    this.#openHistory(end);
    await this.#sendHistory(end ?? (this.settings.isNewer ? this.store.counter : undefined));
    if (!this.connection.isMuted) this.connection.close("end_of_stream");
  }

  async watch(): Promise<void> {
    const { connection, store } = this;
    const { isNewer, heartbeatMs = 30_000, maxDurationMs = 3_600_000, liveBuffer = Infinity } = this.settings;
    // The server subscribes before it reads the history. On 0.7.1, what is published meanwhile comes twice.
    let seen = store.counter;
    const hasHistory = boundOf(this.body, "from") !== undefined;
    if (hasHistory) this.#openHistory();
    else connection.queue(connection.frames.established(maxDurationMs / 1000));
    connection.queue(connection.frames.heartbeat());
    const beat = (): unknown => connection.isMuted || connection.send(connection.frames.heartbeat());
    const heartbeats = setInterval(beat, heartbeatMs);
    const limit = setTimeout(
      () => connection.isMuted || connection.close("max_duration_reached"),
      maxDurationMs,
    );
    if (hasHistory) await this.#sendHistory(isNewer ? seen : undefined);
    seen -= this.fault.repeatedAtSeam ?? 0;
    connection.isLive = true;
    const accepts = this.#filter();
    while (!connection.isMuted) {
      for (const stored of this.#stored({ sequence: seen + 1 })) {
        if (stored.sequence <= store.counter - liveBuffer || !accepts(stored.identifier)) continue;
        if (this.#queue("live-notification", stored)) await connection.flush();
      }
      seen = store.counter;
      await connection.flush();
      if (seen === store.counter && !connection.isMuted) await connection.woken();
    }
    clearInterval(heartbeats);
    clearTimeout(limit);
  }

  #filter(): (identifier: Identifier) => boolean {
    return filterFor(SCHEMAS[this.body.event_type], this.body.identifier);
  }

  *#stored(start: Start): Generator<Stored> {
    for (const stored of this.store.read(this.body.event_type, start)) {
      if (this.connection.isMuted) return;
      yield stored;
    }
  }

  #resolveEnd(): number | undefined {
    const end = boundOf(this.body, "to");
    if (!end) return undefined;
    if (end.sequence !== undefined) return Math.min(end.sequence, this.store.counter);
    const [later] = this.store.read(this.body.event_type, { storedAt: end.storedAt! + 1 });
    return later ? later.sequence - 1 : this.store.counter;
  }

  #openHistory(end_sequence?: number): void {
    const { from_id, from_date = null } = this.body;
    const from_sequence = from_id === undefined ? null : Number(from_id);
    this.connection.queue(this.connection.frames.replayStarted({ from_sequence, from_date, end_sequence }));
  }

  async #sendHistory(end = Infinity): Promise<void> {
    const { connection, settings: { replayLimit, isNewer, keepsNewestOnly, batchSize, batchDelayMs } } = this;
    const accepts = this.#filter();
    let [scanned, count] = [0, 0];
    for (const stored of this.#stored(boundOf(this.body, "from")!)) {
      if (stored.sequence > end) break;
      if (keepsNewestOnly && this.store.isReplaced(stored)) continue;
      if (batchDelayMs && scanned++ % batchSize! === 0) {
        await connection.flush().then(() => pause(batchDelayMs));
      }
      if (!accepts(stored.identifier)) continue;
      if (count++ === replayLimit) {
        connection.queue(connection.frames.limitReached(replayLimit!));
        if (isNewer) return connection.close("end_of_stream");
        break;
      }
      if (this.#queue("replay", stored)) await connection.flush();
    }
    this.fault.before?.(connection);
    connection.queue(connection.frames.replayCompleted());
  }

  #queue(name: "replay" | "live-notification", stored: Stored): boolean {
    const frame = notificationFrame(name, stored);
    if (this.fault.before?.(this.connection, frame) === true || this.connection.isMuted) return false;
    this.connection.sent++;
    return this.connection.queue(frame);
  }
}
