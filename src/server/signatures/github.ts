import { checkSignatures, digestOf, requiredHeader, type Scheme } from "./scheme.ts";

export const github: Scheme = {
  check({ headers, body }, { secret }) {
    checkSignatures(
      [requiredHeader(headers, "X-Hub-Signature-256")],
      secret.map((key) => `sha256=${digestOf("sha256", key, body).toString("hex")}`),
    );
  },
};
