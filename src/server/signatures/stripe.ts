import { valueAt } from "../../util/json.ts";
import { checkSignatures, checkTime, digestOf, requiredHeader, type Scheme } from "./scheme.ts";

export const stripe: Scheme = {
  check({ headers, body }, { secret }, now) {
    const pairs = requiredHeader(headers, "Stripe-Signature").split(",").map((pair) => pair.trim());
    const valuesOf = (name: string): string[] =>
      pairs.filter((pair) => pair.startsWith(`${name}=`)).map((pair) => pair.slice(name.length + 1));
    const [time = ""] = valuesOf("t");
    // Unlike in Standard Webhooks, the key is the secret's text, whsec_ included.
    checkSignatures(
      valuesOf("v1"),
      secret.map((key) => digestOf("sha256", key.trim(), `${time}.`, body).toString("hex")),
    );
    checkTime(time, now);
  },
  id: (_headers, payload) => valueAt(payload, ["id"]),
};
