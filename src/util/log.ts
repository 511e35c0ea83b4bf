export type Level = "trace" | "debug" | "info" | "warn" | "error";
type Attributes = Record<string, string | number | boolean | undefined>;

/** Takes one log record. `event` is a stable name, such as `client.trigger.failed`. */
export type Log = (level: Level, event: string, message: string, attributes?: Attributes) => void;
