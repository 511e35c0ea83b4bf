/** What can be set on the real server and on the stand-in alike. */
export interface ServerSettings {
  replayLimit?: number;
  /** The real server takes whole seconds. */
  heartbeatMs?: number;
  /** When a watch is closed, in whole seconds too. */
  maxDurationMs?: number;
  /** History is scanned in batches, with a pause after each. */
  batchSize?: number;
  batchDelayMs?: number;
  /** A notification replaces an earlier one with its identifier, as by default on a real server. */
  keepsNewestOnly?: boolean;
  /** In memory: how far a watch may fall behind before live notifications are dropped. At least 1,024. */
  liveBuffer?: number;
  /** The one `Authorization` header that is let in. */
  authorization?: string;
}
