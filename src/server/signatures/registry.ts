import type { Verify } from "../../config/verify.ts";
import { github } from "./github.ts";
import { gitlab } from "./gitlab.ts";
import { hmac } from "./hmac.ts";
import type { Scheme } from "./scheme.ts";
import { shopify } from "./shopify.ts";
import { slack } from "./slack.ts";
import { standardWebhooks } from "./standard_webhooks.ts";
import { stripe } from "./stripe.ts";
import { token } from "./token.ts";

export const SCHEMES: Record<Verify["scheme"], Scheme> = {
  github,
  gitlab,
  hmac,
  shopify,
  slack,
  "standard-webhooks": standardWebhooks,
  stripe,
  token,
};
