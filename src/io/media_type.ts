/** In lower case, without parameters. */
export function mediaType(headers: Pick<Headers, "get">): string {
  return (headers.get("content-type") ?? "").split(";")[0].trim().toLowerCase();
}

const JSON_TYPE = /^\s*[\w.+-]+\/([\w.+-]+\+)?json\s*(;|$)/i;
const FORM_TYPE = /^\s*application\/x-www-form-urlencoded\s*(;|$)/i;

export function isJsonType(contentType: string): boolean {
  return JSON_TYPE.test(contentType);
}

export function isTextType(contentType: string): boolean {
  return /^\s*(text\/|[^;]*[/+]xml\s*(;|$))/i.test(contentType);
}

export function isFormType(contentType: string): boolean {
  return FORM_TYPE.test(contentType);
}

/** In lower case. */
export function charsetOf(contentType: string | null | undefined): string | undefined {
  return /;\s*charset\s*=\s*["']?([\w.:-]+)/i.exec(contentType ?? "")?.[1].toLowerCase();
}

/** The declared charset, if that is not UTF-8. */
export function otherCharsetOf(contentType: string | null | undefined): string | undefined {
  const charset = charsetOf(contentType);
  return charset === "utf-8" || charset === "utf8" ? undefined : charset;
}
