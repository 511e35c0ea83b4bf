// A hook's `verify`: how its sender proves itself. The checks are in src/server/signatures/.
import * as v from "valibot";
import {
  chosen,
  type Field,
  type Fields,
  headerName,
  mapping,
  oneOf,
  oneOrMore,
  optional,
  secret,
  text,
  withDefault,
} from "../model/fields.ts";
import { isObject } from "../util/json.ts";
import { isSigningSecret, SIGNING_SECRET_RULE } from "../io/signature.ts";

/** The schemes that take no key but `secret`. */
const PROVIDERS = ["github", "gitlab", "shopify", "slack", "standard-webhooks", "stripe"] as const;

export const GITLAB_TOKEN_HEADER = "x-gitlab-token";

export const notBlank: v.GenericSchema<string, string> = v.pipe(text, v.regex(/\S/, "is empty"));

const secrets = oneOrMore(secret(notBlank));
const header = v.pipe(text, headerName);

const providerEntries = { scheme: oneOf(PROVIDERS), secret: secrets };
const provider = mapping(providerEntries, {
  misplaced: {
    header: "is for the schemes hmac and token",
    query: "is for the scheme token",
    algorithm: "is for the scheme hmac",
    encoding: "is for the scheme hmac",
    prefix: "is for the scheme hmac",
  },
  check({ scheme, secret }, report) {
    if (scheme !== "standard-webhooks") return;
    const isBad = (each: unknown): boolean =>
      typeof each === "string" && each.trim() !== "" && !isSigningSecret(each);
    if ([secret].flat().some(isBad)) report(["secret"], SIGNING_SECRET_RULE);
  },
});

const hmacEntries = {
  scheme: v.literal("hmac"),
  secret: secrets,
  header,
  algorithm: withDefault(oneOf(["sha256", "sha1", "sha512"]), "sha256"),
  encoding: withDefault(oneOf(["hex", "base64"]), "hex"),
  prefix: withDefault(text, ""),
};
const hmac = mapping(hmacEntries);

const tokenEntries = {
  scheme: v.literal("token"),
  secret: secrets,
  header: optional(header),
  query: optional(notBlank),
};
const token = mapping(tokenEntries, {
  check({ header, query }, report) {
    if (!header === !query) report([], "needs one of header and query, to say where the token is");
  },
});

export type HmacSettings = Fields<typeof hmacEntries>;
export type TokenSettings = Fields<typeof tokenEntries>;
export type Verify = Fields<typeof providerEntries> | HmacSettings | TokenSettings;

// The keys depend on the scheme, so nothing else can be said of a mapping without one.
const unknownScheme = v.looseObject({ scheme: oneOf([...PROVIDERS, "hmac", "token"]) }, "is required");

export const verifyField: Field<Verify> = chosen<Verify>([provider, hmac, token], (input) => {
  if (!isObject(input) || PROVIDERS.some((name) => name === input.scheme)) return provider;
  if (input.scheme === "hmac") return hmac;
  return input.scheme === "token" ? token : unknownScheme as Field<unknown> as Field<Verify>;
});

/** The header, in lower case, or the query parameter in which a hook's sender shows the secret itself. */
export function secretPlace(verify: Verify | undefined): { header?: string; query?: string } {
  if (verify?.scheme === "gitlab") return { header: GITLAB_TOKEN_HEADER };
  return verify?.scheme === "token" ? { header: verify.header?.toLowerCase(), query: verify.query } : {};
}
