import type { Stored } from "./store.ts";

/** One line of JSON with sorted keys. */
export function sortedJson(value: unknown): string {
  return JSON.stringify(value, (_key, item) => {
    if (item?.constructor !== Object) return item;
    return Object.fromEntries(Object.entries(item).sort(([left], [right]) => left < right ? -1 : 1));
  });
}

export function frame(event: string, data: unknown): string {
  return `event: ${event}\ndata: ${sortedJson(data)}\n\n`;
}

export function wholeSeconds(ms: number): string {
  return `${new Date(ms).toISOString().slice(0, 19)}Z`;
}

function storageTime(microseconds: number): string {
  const fraction = String(microseconds % 1e6).padStart(6, "0");
  return `${new Date(microseconds / 1000).toISOString().slice(0, 19)}.${fraction}Z`;
}

export function cloudEvent({ event, sequence, storedAt, identifier, payload }: Stored): string {
  return `{"data":{"identifier":${JSON.stringify(identifier, Object.keys(identifier).sort())},` +
    `"payload":${payload}},"datacontenttype":"application/json",` +
    `"dataschema":"http://localhost:8000/schema/${event}","id":"${event}@${sequence}",` +
    `"source":"http://localhost:8000","specversion":"1.0","time":"${storageTime(storedAt)}",` +
    `"type":"int.ecmwf.aviso.${event}"}`;
}

export function notificationFrame(name: "replay" | "live-notification", stored: Stored): string {
  return `event: ${name}\ndata: ${cloudEvent(stored)}\n\n`;
}

const CLOSING_MESSAGES: Record<string, string> = {
  max_duration_reached: "Connection reached maximum duration",
  server_shutdown: "Server is shutting down",
  end_of_stream: "Stream completed",
};

/** The control frames of one stream. */
export class Frames {
  constructor(private topic: string, private requestId: string, private now: () => number) {}

  #stamped(event: string, data: object): string {
    return frame(event, { ...data, timestamp: wholeSeconds(this.now()), topic: this.topic });
  }

  established(seconds = 3600): string {
    return this.#stamped("live-notification", {
      connection_will_close_in_seconds: seconds,
      request_id: this.requestId,
      type: "connection_established",
    });
  }

  replayStarted(
    bounds: { from_sequence: number | null; from_date: string | null; end_sequence?: number },
  ): string {
    const data = { ...bounds, batch_size: 100, request_id: this.requestId, type: "replay_started" };
    return this.#stamped("replay-control", data);
  }

  limitReached(limit: number): string {
    return this.#stamped("replay-control", {
      max_allowed: limit,
      message: `Historical replay limited to ${limit} messages. ` +
        "Additional historical messages may be available but were not retrieved.",
      type: "notification_replay_limit_reached",
    });
  }

  replayCompleted(): string {
    return this.#stamped("replay-control", { type: "replay_completed" });
  }

  heartbeat(): string {
    return this.#stamped("heartbeat", {});
  }

  /** With a sequence, the form that replaces a notification that cannot be rendered. */
  error(sequence?: number): string {
    const what = sequence === undefined
      ? { error: "stream_processing_failed", message: "Failed to get stream" }
      : { error: "CloudEvent creation failed", message: "No schema for the event type", sequence };
    return frame("error", { ...what, request_id: this.requestId, topic: this.topic });
  }

  closing(reason: string): string {
    const message = CLOSING_MESSAGES[reason] ?? "Closing";
    return this.#stamped("connection-closing", { message, reason, request_id: this.requestId });
  }
}
