import type { Runtime } from "../io/runtime.ts";
import { SECOND } from "../util/duration.ts";
import { reasonOf } from "../util/errors.ts";
import type { Outage } from "./waiting.ts";

/** Must be safe to repeat. Rejects if it could not tell. */
export type Announce = (kind: "down" | "up", outage: Outage) => Promise<void>;

/** Resolves with what is then stored, if it can tell. */
export type UpdateOutage = (
  destination: string,
  change: (old?: Outage) => Outage | undefined,
) => Promise<Outage | undefined>;

const RETRY_DELAY = 5 * SECOND;

/** Tells of outages and their ends, in order. A record says what is untold, so a crash loses neither. */
export class OutagePublisher {
  /** By id, oldest first. */
  #untold = new Map<string, Outage>();
  #telling: Promise<void> | undefined;
  #cancelRetry: (() => void) | undefined;
  #isClosed = false;

  constructor(
    private readonly announce: Announce | undefined,
    private readonly update: UpdateOutage,
    private readonly runtime: Pick<Runtime, "clock" | "log">,
  ) {}

  /** Call with each value that an outage's record takes. */
  note(outage: Outage): void {
    if (outage.isTold && !outage.isOver) return;
    this.#untold.set(outage.id, outage);
    if (!this.#cancelRetry) this.#start();
  }

  #start(): void {
    this.#cancelRetry = undefined;
    // Later, when the change that was noted is complete.
    this.#telling ??= Promise.resolve().then(() => this.#tellAll());
  }

  async #tellAll(): Promise<void> {
    try {
      while (this.#untold.size > 0) {
        const [outage] = this.#untold.values();
        await this.#tell(outage);
        if (outage.isOver || !this.#untold.get(outage.id)!.isOver) this.#untold.delete(outage.id);
      }
    } catch (error) {
      const { clock, log } = this.runtime;
      log("warn", "journal.unavailable", reasonOf(error));
      if (!this.#isClosed) this.#cancelRetry = clock.after(RETRY_DELAY, () => this.#start());
    }
    this.#telling = undefined;
  }

  async #tell(outage: Outage): Promise<void> {
    const { id, destination, isTold, isOver } = outage;
    if (!isTold) {
      // Of several workers that notice an outage, only the record that is stored counts.
      const stored = isOver ? outage : await this.update(destination, (old) => old) ?? outage;
      if (stored.id !== id) return;
      await this.announce?.("down", outage);
    }
    if (isOver) await this.announce?.("up", outage);
    await this.update(
      destination,
      (old) => old?.id !== id ? old : isOver ? undefined : { ...old, isTold: true },
    );
  }

  /** Resolves once what is being told is published. The rest is left to the next run. */
  async close(): Promise<void> {
    this.#isClosed = true;
    this.#cancelRetry?.();
    await this.#telling;
  }
}
