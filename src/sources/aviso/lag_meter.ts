// A server stops sending only once its socket is full, which takes more unread bytes than this.
const BEHIND = 32 * 1024;
const MOST = 8 * BEHIND;
const DRAINED_PER_MS_OF_WAITING = 64;
const ADDED_PER_MS_AWAY = 32;

/** Estimates, on the high side, how much of a stream is waiting to be read. */
export class LagMeter {
  #unread = 0;

  get isBehind(): boolean {
    return this.#unread >= BEHIND;
  }

  /** Records one read: how long before it we were busy, how long it waited, and what it brought. */
  record(awayMs: number, waitedMs: number, bytes: number): void {
    const left = this.#unread + awayMs * ADDED_PER_MS_AWAY - waitedMs * DRAINED_PER_MS_OF_WAITING;
    this.#unread = Math.min(MOST, Math.max(0, left) + bytes);
  }
}
