import type { Consumer, JsMsg } from "@nats-io/jetstream";
import { sleep } from "../../util/clock.ts";
import { SECOND } from "../../util/duration.ts";
import { InputError } from "../../util/errors.ts";
import { LARGE, LargeNotifications } from "../../model/large_notification.ts";
import { Wakeup } from "../../util/wakeup.ts";
import { WriteBehind } from "../../util/write_behind.ts";
import type { Runtime } from "../../io/runtime.ts";
import type { Item, Source } from "../../model/source.ts";
import { JournalUnavailable, type Reader, type ReadOptions } from "../store.ts";
import type { Cluster } from "./cluster.ts";
import { consumerInfo, ensureConsumer, handedOut, restartConsumer, setConcurrency } from "./consumers.ts";
import { HeldMessages } from "./held.ts";
import { largestPull, lastOfEvent, readMessage, standInFor } from "./messages.ts";

const PULL_LIFE = SECOND;
const RETRY_PAUSE = SECOND / 2;
const LOOK_INTERVAL = 5 * SECOND;

const large = new LargeNotifications();

/** One worker's share of a listener's notifications. It pulls no more than it can start at once. */
export class NatsSource implements Source {
  #held: HeldMessages;
  #running = 0;
  #slotFreed = new Wakeup();
  /** Acknowledged as soon as their work is on disk. */
  #finished: JsMsg[] = [];
  #acknowledger: WriteBehind;
  #failed = new AbortController();
  #flush = (): Promise<void> => Promise.resolve();
  #from: ReadOptions["from"];
  /** The last sequence of a run that ends by itself. */
  #end = Infinity;
  #maxPayload = 0;
  #concurrency: number;

  constructor(
    private readonly cluster: Cluster,
    private readonly reader: Reader,
    private readonly options: ReadOptions,
    private readonly runtime: Pick<Runtime, "clock" | "log">,
  ) {
    const { clock } = runtime;
    this.#from = options.from;
    this.#concurrency = options.concurrency;
    this.#held = new HeldMessages(cluster, clock);
    this.#acknowledger = new WriteBehind(() => this.#acknowledge(), 0, clock, (e) => this.#failed.abort(e));
  }

  resize(concurrency: number): void {
    this.#concurrency = concurrency;
    this.#slotFreed.notify();
  }

  get hasFailed(): boolean {
    return this.#failed.signal.aborted;
  }

  async *read(stop: AbortSignal, flush: () => Promise<void>): AsyncGenerator<Item[]> {
    const { clock, log } = this.runtime;
    const ended = AbortSignal.any([stop, this.#failed.signal]);
    this.#flush = flush;
    this.#held.keepAlive();
    for (let isFailing = false; !ended.aborted;) {
      try {
        const concurrency = this.#concurrency;
        const consumer = await this.#join(concurrency);
        isFailing = false;
        if (consumer) yield* this.#consume(consumer, concurrency, ended);
        if (concurrency === this.#concurrency) break;
      } catch (error) {
        if (!(error instanceof JournalUnavailable) || this.options.once) throw error;
        const listener = this.reader.name;
        if (!isFailing) log("warn", "journal.unavailable", `${error.message}; waiting for it`, { listener });
        isFailing = true;
        await sleep(clock, RETRY_PAUSE, ended);
      }
    }
    this.#failed.signal.throwIfAborted();
  }

  /** Undefined if a run that ends by itself has nothing to do. */
  #join(concurrency: number): Promise<Consumer | undefined> {
    const { once } = this.options;
    return this.cluster.use(async (link) => {
      if (this.#from) await restartConsumer(link, this.reader, this.#from);
      this.#from = undefined;
      const info = await ensureConsumer(link, this.reader);
      await setConcurrency(link, info, concurrency);
      this.#maxPayload = link.connection.info!.max_payload;
      // The consumer's own count of what is pending can lag behind the stream.
      if (once) this.#end = await lastOfEvent(link, this.reader.event);
      const isDone = handedOut(info) >= this.#end && info.num_ack_pending === 0;
      return isDone ? undefined : link.client.consumers.getConsumerFromInfo(info);
    });
  }

  async *#consume(consumer: Consumer, concurrency: number, stop: AbortSignal): AsyncGenerator<Item[]> {
    const { clock } = this.runtime;
    let lookedAt = clock.elapsed();
    while (!stop.aborted && concurrency === this.#concurrency) {
      if (this.#running >= concurrency) {
        await this.#slotFreed.wait(stop);
        continue;
      }
      let isEmpty = true;
      const room = Math.min(concurrency - this.#running, largestPull(this.#maxPayload));
      for await (const message of this.#pull(consumer, room)) {
        isEmpty = false;
        if (stop.aborted || message.seq > this.#end) return;
        const item = await this.#toItem(message, stop);
        if (item) yield [item];
        if (message.seq === this.#end && !message.redelivered) return;
      }
      if (stop.aborted || (!isEmpty && clock.elapsed() - lookedAt < LOOK_INTERVAL)) continue;
      lookedAt = clock.elapsed();
      // This also notices a consumer that is gone, and notes where its successor would start.
      const info = await this.cluster.use((link) => consumerInfo(link, this.reader));
      if (isEmpty && handedOut(info) >= this.#end) return;
    }
  }

  /**
   * Holds what one pull brings, and yields what is new.
   * It always runs to its end: a message on its way to a cancelled one would be stuck for `ACK_WAIT`.
   */
  async *#pull(consumer: Consumer, max_messages: number): AsyncGenerator<JsMsg> {
    const [life, messages] = await this.cluster.use((link) =>
      Promise.all([link.life, consumer.fetch({ max_messages, expires: PULL_LIFE })])
    );
    const iterator = messages[Symbol.asyncIterator]();
    // A server that has died does not end it.
    const cancel = this.runtime.clock.after(3 * PULL_LIFE, () => messages.stop());
    // A pull that fails is as good as one that is empty.
    const next = (): Promise<JsMsg | undefined> =>
      iterator.next().then(({ value }) => value, () => undefined);
    try {
      for (let message = await next(); message; message = await next()) {
        if (this.#held.add(message, life)) yield message;
      }
    } finally {
      for (let message = await next(); message; message = await next()) this.#held.add(message, life);
      cancel();
    }
  }

  /** Undefined if the message is not ours, and has been dealt with. */
  async #toItem(message: JsMsg, stop: AbortSignal): Promise<Item | undefined> {
    const { event } = this.reader;
    const ack = (): void => {
      this.#running--;
      this.#finished.push(message);
      this.#acknowledger.touch();
      this.#slotFreed.notify();
    };
    this.#running++;
    try {
      const { seq, timestampNanos, data: { length } } = message;
      const notification = length < LARGE
        ? readMessage(message, event)
        : large.get(`${seq} ${timestampNanos}`, length, () => () => readMessage(message, event));
      return { notification, ack, isFresh: !message.redelivered };
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      const reason = `the message is not a notification: ${error.message}`;
      await this.options.onUnreadable(standInFor(message, event, this.#maxPayload), reason, stop);
      ack();
      return undefined;
    }
  }

  async #acknowledge(): Promise<void> {
    const count = this.#finished.length;
    await this.#flush();
    for (const message of this.#finished.splice(0, count)) this.#held.acknowledge(message);
  }

  close(): Promise<void> {
    return this.#acknowledger.close().finally(() => this.#held.close());
  }
}
