import type { Clock } from "../../util/clock.ts";
import { SECOND } from "../../util/duration.ts";
import { InputError } from "../../util/errors.ts";
import type { Incoming } from "../exchange.ts";
import { Refusal } from "../refusal.ts";

const SHORT_BODY = 64 * 1024;
// A client gets this long, and a second more for each `SLOWEST_RATE` bytes that it has sent.
const BODY_DEADLINE = 10 * SECOND;
const SLOWEST_RATE = 128 * 1024;
const LEAST_BUDGET = 64 * 1024 * 1024;

/** Reads request bodies, within limits on their size, their time and the memory that all of them hold. */
export class BodyReader {
  #held = 0;

  constructor(private readonly maxBody: number, private readonly clock: Clock) {}

  /** The body counts against the budget until `use` has ended. */
  async with<Result>(request: Incoming, use: (body: Uint8Array) => Promise<Result>): Promise<Result> {
    const encoding = request.headers.get("content-encoding");
    if (encoding !== null && encoding !== "identity") {
      throw new Refusal(415, "UNSUPPORTED_MEDIA_TYPE", "send the body without a Content-Encoding");
    }
    const reading = { held: 0 };
    try {
      return await use(await this.#read(request, reading));
    } finally {
      this.#held -= reading.held;
    }
  }

  #tooLarge(): Refusal {
    return new Refusal(413, "PAYLOAD_TOO_LARGE", `the body is larger than ${this.maxBody} bytes`);
  }

  #read({ headers, body, askForBody }: Incoming, reading: { held: number }): Promise<Uint8Array> {
    const declared = Number(headers.get("content-length") ?? NaN);
    if (declared > this.maxBody) throw this.#tooLarge();
    askForBody?.();
    return new Promise((resolve, reject) => {
      const chunks: Uint8Array[] = [];
      let [size, earned] = [0, 0];
      const fail = (error: Error): void => {
        cancel();
        chunks.length = 0;
        body.off("data", take);
        reject(error);
      };
      const expire = (): void => {
        const more = Math.floor(SECOND * size / SLOWEST_RATE) - earned;
        earned += more;
        if (more > 0) cancel = this.clock.after(more, expire);
        else fail(new Refusal(408, "REQUEST_TIMEOUT", "the body came too slowly"));
      };
      const take = (chunk: Uint8Array): void => {
        chunks.push(chunk);
        size += chunk.length;
        if (declared <= SHORT_BODY) return;
        reading.held += chunk.length;
        this.#held += chunk.length;
        if (size > this.maxBody) fail(this.#tooLarge());
        else if (this.#held > Math.max(LEAST_BUDGET, 4 * this.maxBody)) {
          fail(
            new Refusal(503, "SERVICE_UNAVAILABLE", "too many large requests at once; send it again later"),
          );
        }
      };
      let cancel = this.clock.after(BODY_DEADLINE, expire);
      body.on("data", take).on("error", () => fail(new InputError("the body broke off"))).on("end", () => {
        cancel();
        resolve(chunks.length === 1 ? chunks[0] : Buffer.concat(chunks));
        chunks.length = 0;
      });
    });
  }
}
