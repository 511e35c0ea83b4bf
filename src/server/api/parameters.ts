import type { Context } from "hono";
import { InputError } from "../../util/errors.ts";
import { isObject } from "../../util/json.ts";
import { didYouMean } from "../../util/spelling.ts";
import { shorten } from "../../util/text.ts";
import type { Backend } from "../backend.ts";
import type { Routing } from "../exchange.ts";
import { BodyReader } from "../intake/body.ts";
import { bodyText, jsonBody, opensAsJson } from "../intake/content.ts";

const LARGEST_BODY = 16 * 1024;

/**
 * Reads parameters from the query and from a form or JSON body. An empty one counts as absent. An unknown
 * one is refused, since a misspelt filter would widen a drop.
 */
export function parametersOf<Name extends string>(
  { env: request }: Context<Routing>,
  { clock }: Pick<Backend, "clock">,
  names: readonly Name[],
): Promise<Partial<Record<Name, string>>> {
  return new BodyReader(LARGEST_BODY, clock).with(request, (body) => {
    const text = bodyText(request.headers, body);
    const json = opensAsJson(text) ? jsonBody(request.headers, body) : undefined;
    if (json !== undefined && !isObject(json)) throw new InputError("the body must be a JSON object");
    const given = [
      ...new URL(request.url).searchParams,
      ...json ? Object.entries(json) : new URLSearchParams(text.trim()),
    ];
    const parameters: Partial<Record<Name, string>> = {};
    for (const [written, value] of given) {
      const name = names.find((each) => each === written);
      if (!name) {
        throw new InputError(`there is no parameter "${shorten(written, 64)}"${didYouMean(written, names)}`);
      }
      if (typeof value !== "string" && typeof value !== "boolean") {
        throw new InputError(`${name} must be a string`);
      }
      if (name in parameters) throw new InputError(`${name} is given twice`);
      if (value !== "") parameters[name] = String(value);
    }
    return Promise.resolve(parameters);
  });
}
