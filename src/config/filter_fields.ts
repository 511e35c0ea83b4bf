// Paths and conditions, as filters, groups and probes write them.
import * as v from "valibot";
import { converted, type Field, filledText, refuse } from "../model/fields.ts";
import { compileCondition } from "../model/filter.ts";
import { parseNotificationPath, PATH_RULE } from "../model/notification.ts";
import type { ValuePath } from "../model/path.ts";
import type { Json } from "../util/json.ts";

export function notificationPath(written: string): ValuePath {
  return parseNotificationPath(written) ?? refuse(PATH_RULE);
}

export const pathField = converted(filledText, notificationPath);

export const conditionField = converted(
  v.unknown() as Field<Json>,
  (written) => ({ holds: compileCondition(written), written }),
);
