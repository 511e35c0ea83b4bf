import { SMTPServer } from "smtp-server";

export interface ReceivedMail {
  from: string;
  to: string[];
  secure: boolean;
  /** Unfolded. */
  headers: string[];
  body: string;
}

type Stage = "connect" | "auth" | "rcpt" | "data";
/** A reply such as "550 no such user", "hang" for none at all, or undefined to go on. */
type Answer = (stage: Stage, detail: string) => string | undefined;

/** npm's smtp-server on loopback. It offers STARTTLS only if it is given a certificate. */
export class MailServer implements AsyncDisposable {
  readonly mails: ReceivedMail[] = [];
  readonly logins: string[] = [];
  answer: Answer = () => undefined;
  port = 0;
  #server;

  constructor(options: Record<string, unknown> = {}) {
    const reply = (stage: Stage, detail: string, done, accept = () => done()) => {
      const answer = this.answer(stage, detail);
      if (answer === undefined) accept();
      else if (answer !== "hang") {
        done(Object.assign(new Error(answer.slice(4)), { responseCode: parseInt(answer) }));
      }
    };
    this.#server = new SMTPServer({
      disabledCommands: options.cert ? [] : ["STARTTLS"],
      authOptional: true,
      allowInsecureAuth: true,
      disableReverseLookup: true,
      closeTimeout: 1,
      onConnect: (_session, done) => reply("connect", "", done),
      onAuth: ({ username, password }, _session, done) => {
        this.logins.push(`${username}:${password}`);
        reply("auth", password, done, () => done(null, { user: username }));
      },
      onRcptTo: ({ address }, _session, done) => reply("rcpt", address, done),
      onData: async (stream, { envelope, secure }, done) => {
        const text = Buffer.concat(await Array.fromAsync(stream)).toString();
        const [, head, body] = /^(.*?)(?:\r\n\r\n|\r\n$)(.*)$/s.exec(text)!;
        reply("data", text, done, () => {
          this.mails.push({
            from: envelope.mailFrom.address,
            to: envelope.rcptTo.map(({ address }) => address),
            secure,
            headers: head.replace(/\r\n(?=[ \t])/g, "").split("\r\n"),
            body: body.replaceAll("\r\n", "\n"),
          });
          done(null, "queued as 7");
        });
      },
      ...options,
    });
    // A client that refuses the certificate is an error here.
    this.#server.on("error", () => {});
  }

  async start(port = 0): Promise<this> {
    await new Promise((resolve) => this.#server.listen(port, "127.0.0.1", resolve));
    this.port = this.#server.server.address().port;
    return this;
  }

  get url(): string {
    return `smtp://127.0.0.1:${this.port}`;
  }

  [Symbol.asyncDispose](): Promise<void> {
    return new Promise((resolve) => this.#server.close(resolve));
  }
}
