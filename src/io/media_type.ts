/** In lower case, without parameters. */
export function mediaType(headers: Pick<Headers, "get">): string {
  return (headers.get("content-type") ?? "").split(";")[0].trim().toLowerCase();
}

const JSON_TYPE = /^\s*[\w.+-]+\/([\w.+-]+\+)?json\s*(;|$)/i;
const FORM_TYPE = /^\s*application\/x-www-form-urlencoded\s*(;|$)/i;

export function isJsonType(contentType: string): boolean {
  return JSON_TYPE.test(contentType);
}

export function isFormType(contentType: string): boolean {
  return FORM_TYPE.test(contentType);
}
