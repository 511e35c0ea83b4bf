/** Milliseconds since the epoch, for any date that an Aviso server takes. NaN for others. */
export function timeOf(date: string): number {
  if (/^\d+$/.test(date)) return Number(date) * (date.length <= 11 ? 1000 : 1);
  const match = /^(\d{4}-\d\d-\d\d)(?:[T ]([\d:.]+)(Z|[+-]\d\d:\d\d)?)?$/i.exec(date);
  return match ? Date.parse(`${match[1]}T${match[2] ?? "00:00"}${match[3] ?? "Z"}`) : NaN;
}

/** UTC, in whole seconds. */
export function timestampOf(time: number): string {
  return new Date(time).toISOString().replace(/\.\d+Z$/, "Z");
}

/** UTC, with milliseconds. */
export function isoTime(time: number): string;
export function isoTime(time: number | undefined): string | null;
export function isoTime(time: number | undefined): string | null {
  return time === undefined ? null : new Date(time).toISOString();
}
