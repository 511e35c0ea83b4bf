import { cloudEventJson } from "../model/cloudevent.ts";
import { defineKind } from "./kind.ts";
import { requestBehaviour } from "./request.ts";
import { headersField, requestFields } from "./request_fields.ts";

export const post = defineKind(
  "post",
  { ...requestFields, headers: headersField },
  (settings) =>
    requestBehaviour(settings, {
      method: "POST",
      headers: settings.headers,
      contentType: "application/cloudevents+json",
      body: ({ notification }) => cloudEventJson(notification),
    }),
  { misplaced: { protocol: "is pyaviso's form: move its url and headers up beside type" } },
);
