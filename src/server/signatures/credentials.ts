import type { Hook, HttpSettings } from "../../config/http.ts";
import { secretPlace } from "../../config/verify.ts";
import { percentDecoded } from "../../util/encodings.ts";
import { authorizationToken } from "../guards.ts";

/** Tells which parts of a hook's requests hold a credential of ours. They must be neither stored nor sent on. */
export interface Credentials {
  isHeader(name: string, value: string): boolean;
  /** Takes the name and the value decoded. */
  isParameter(name: string, value: string): boolean;
}

export function credentialsOf({ token, admin_token }: HttpSettings, { verify }: Hook): Credentials {
  const place = secretPlace(verify);
  const secrets = [token, admin_token, ...verify?.secret ?? []].flatMap((each) => each?.trim() ?? []);
  // A proxy may repeat the URL in a header of its own, such as X-Original-URI.
  const quotesQuery = (value: string): boolean =>
    place.query !== undefined && [value, value.replaceAll("+", " ")].map(percentDecoded)
      .some((text) => secrets.some((secret) => text.includes(`=${secret}`)));
  return {
    isHeader: (name, value) =>
      name.toLowerCase() === place.header || secrets.includes(value) ||
      secrets.includes(authorizationToken(value)) || quotesQuery(value),
    isParameter: (name, value) => name === place.query || secrets.includes(value),
  };
}
