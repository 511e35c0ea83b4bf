import type { Mutable } from "../../util/types.ts";
import type { Sample } from "../machine.ts";
import type { Certificates } from "./certificates.ts";

/** What a sampler found. It fills this in as it goes, so that an error or a timeout leaves what it had. */
export interface Outcome extends Mutable<Pick<Sample, "failure" | "detail" | "certExpiresAt">> {
  /** The host that a redirect led to, if that is another. */
  redirectedTo?: string;
  certificates?: Certificates;
}
