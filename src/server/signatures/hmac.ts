import type { HmacSettings } from "../../config/verify.ts";
import { checkSignatures, digestOf, requiredHeader, type Scheme, unauthorized } from "./scheme.ts";

/** Senders differ in the case of hex, and in the alphabet and the padding of base64. */
const NORMAL_FORM = {
  hex: (digest: string) => digest.toLowerCase(),
  base64: (digest: string) => digest.replaceAll("-", "+").replaceAll("_", "/").replace(/==?$/, ""),
};

export const hmac: Scheme<HmacSettings> = {
  check({ headers, body }, { secret, header, algorithm, encoding, prefix }) {
    const value = requiredHeader(headers, header);
    if (!value.startsWith(prefix)) throw unauthorized(`the ${header} header does not start with ${prefix}`);
    const normal = NORMAL_FORM[encoding];
    checkSignatures(
      [normal(value.slice(prefix.length))],
      secret.map((key) => normal(digestOf(algorithm, key, body).toString(encoding))),
    );
  },
};
