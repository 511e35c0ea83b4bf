import { withTimeout } from "../../util/clock.ts";
import { SECOND } from "../../util/duration.ts";
import { asText, isObject, type JsonObject, valueAt } from "../../util/json.ts";
import type { Log } from "../../util/log.ts";
import { didYouMean } from "../../util/spelling.ts";
import { percentEncode } from "../../template/url.ts";
import type { AvisoClient } from "./client.ts";

// A run that ends by itself waits for the answer.
const SCHEMA_TIMEOUT = 5 * SECOND;

/** The server ignores a filter key that it does not know, and so sends more than was meant. Never rejects. */
export async function warnOfUnknownKeys(
  client: AvisoClient,
  { name, event, identifiers }: { name: string; event: string; identifiers: JsonObject },
  log: Log,
  stop: AbortSignal,
): Promise<void> {
  if (Object.keys(identifiers).length === 0) return;
  const ask = (timeout: AbortSignal): Promise<JsonObject> =>
    client.json(`schema/${percentEncode(event)}`, undefined, AbortSignal.any([stop, timeout]));
  const reply = await withTimeout(ask, SCHEMA_TIMEOUT, client.clock, Error).catch(() => undefined);
  const fields = valueAt(reply, ["schema", "identifier"]);
  if (!isObject(fields)) return;
  const known = Object.keys(fields);
  // Spatial filters go by their own names, whatever the field is called.
  const isSpatial = Object.values(fields).some((field) =>
    /^(Polygon|Point)/.test(asText(valueAt(field, ["type"]) ?? ""))
  );
  if (isSpatial) known.push("point", "polygon");
  for (const key of Object.keys(identifiers).filter((key) => !known.includes(key))) {
    const message = `the server ignores the filter ${key}, which is not in its schema for ${event}`;
    log("warn", "client.filter.unknown_key", message + didYouMean(key, known), { listener: name });
  }
}
