import { checkSignatures, digestOf, requiredHeader, type Scheme } from "./scheme.ts";

// Shopify's Events send the same headers as its webhooks, without the X-.
export const shopify: Scheme = {
  check({ headers, body }, { secret }) {
    checkSignatures(
      [headers.get("shopify-hmac-sha256") ?? requiredHeader(headers, "X-Shopify-Hmac-Sha256")],
      secret.map((key) => digestOf("sha256", key.trim(), body).toString("base64")),
    );
  },
  // The event id would not do: one action can send several topics, which share it.
  id: (headers) => headers.get("shopify-webhook-id") ?? headers.get("x-shopify-webhook-id"),
};
