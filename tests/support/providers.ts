// The headers with which each provider sends a body, made or checked by its own package where it has one.
import assert from "node:assert/strict";
import { createHmac } from "node:crypto";
import { sign } from "@octokit/webhooks-methods";
import { getHmac } from "@shopify/shopify-api/test-helpers";
import { verifySlackRequest } from "@slack/bolt";
import { Webhook } from "standardwebhooks";
import Stripe from "stripe";

export const secondsAgo = (age = 0) => Math.floor(Date.now() / 1000) - age;

export const byGitHub = async (body: string, secret: string) => (
  { "X-Hub-Signature-256": await sign(secret, body) }
);

export const byShopify = (body: string, secret: string) => ({
  "X-Shopify-Hmac-Sha256": getHmac(body, secret),
});

export const byStripe = async (payload: string, secret: string, age = 0) => ({
  "Stripe-Signature": await Stripe.webhooks.generateTestHeaderStringAsync({
    payload,
    secret,
    timestamp: secondsAgo(age),
  }),
});

/** Bolt cannot sign, so it vouches for what is signed here. */
export function bySlack(body: string, signingSecret: string, age = 0) {
  const time = secondsAgo(age);
  const signature = `v0=${createHmac("sha256", signingSecret).update(`v0:${time}:${body}`).digest("hex")}`;
  const headers = { "x-slack-signature": signature, "x-slack-request-timestamp": time };
  assert.doesNotThrow(() =>
    verifySlackRequest({ signingSecret, body, headers, nowMilliseconds: time * 1000 })
  );
  return { ...headers, "x-slack-request-timestamp": String(time) };
}

/** GitLab has no package for this. Its signing token follows Standard Webhooks. */
export function byGitLab(body: string, secret: string, id: string, age = 0) {
  const time = secondsAgo(age);
  return {
    "Idempotency-Key": id,
    "webhook-id": id,
    "webhook-timestamp": String(time),
    "webhook-signature": new Webhook(secret).sign(id, new Date(time * 1000), body),
  };
}
