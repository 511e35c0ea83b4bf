// What we know of a subscription that Aviso's state file has no place for.
import * as v from "valibot";
import { BellhopError } from "../../util/errors.ts";
import { converted, readFields, refuse } from "../../model/fields.ts";
import { tryParseJson } from "../../util/json.ts";
import { bigIntAsNumber, sequenceOf } from "../../model/notification.ts";
import { replaceFile } from "../../io/durable.ts";
import { readTextIfExists } from "../../io/files.ts";

const sequence = converted(v.unknown(), (value) => sequenceOf(value) ?? refuse("is no sequence"));

const sideFile = v.object({
  version: v.literal(1),
  /** The server's time of the first connection, kept until there is a cursor. */
  since: v.optional(v.string()),
  anchor: v.optional(v.object({ sequence, time: v.string() })),
  checkpoint: v.optional(v.object({
    cursor: sequence,
    ahead: v.optional(v.object({ upTo: sequence, except: v.pipe(v.array(sequence), v.readonly()) })),
  })),
});

type Side = Omit<v.InferOutput<typeof sideFile>, "version">;

export function readSide(path: string): Side {
  const text = readTextIfExists(path);
  const side = text === undefined ? {} : readFields(sideFile, tryParseJson(text), () => {});
  if (side) return side;
  throw new BellhopError(
    `cannot use ${path}: it is damaged, or from a newer bellhop`,
    "It is left untouched. Without it, a listener that has a cursor goes on from there.",
  );
}

export function writeSide(path: string, side: Side): Promise<void> {
  return replaceFile(path, JSON.stringify({ version: 1, ...side }, bigIntAsNumber));
}
