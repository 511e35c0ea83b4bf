import { isObject, type Json, parseJson, sortedKeys, stringify } from "../../util/json.ts";
import { plural, printable, printableLines } from "../../util/text.ts";
import { AvisoError, PROXY_HINT } from "../../sources/aviso/error.ts";
import { percentEncode } from "../../template/url.ts";
import { avisoClient } from "../aviso_session.ts";
import type { Session } from "../session.ts";

async function fetchSchema(
  session: Session,
  path: string,
): Promise<{ reply: Json; schema: Record<string, Json> }> {
  const reply = await avisoClient(session, session.config.loadOutline()).json(path);
  if (isObject(reply.schema)) return { reply, schema: reply.schema };
  throw new AvisoError("the server's reply holds no schema", { hint: PROXY_HINT });
}

export async function schemaList(session: Session): Promise<number> {
  const { schema } = await fetchSchema(session, "schema");
  const types = sortedKeys(schema);
  const lines = session.wantsJson
    ? types.map((type) => stringify({ event_type: type, schema: schema[type] }))
    : [`${plural(types.length, "event type")}:`, ...types.map((type) => `- ${type}`)];
  await session.stdout.write(lines.map((line) => `${printable(line)}\n`).join(""));
  return 0;
}

export async function schemaGet(session: Session): Promise<number> {
  const { reply } = await fetchSchema(session, `schema/${percentEncode(session.args.operands[0])}`);
  await session.stdout.write(`${printableLines(JSON.stringify(parseJson(stringify(reply)), null, 2))}\n`);
  return 0;
}
