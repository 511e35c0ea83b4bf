import { type Cron, type CronLine, parseCron } from "../model/cron.ts";

const REMEMBERED_SPANS = 8;

const calendars = new Map<string, Promise<Cron>>();

/** Answers from the gaps between firings that it has met: working one out in a time zone is slow. */
function remembering(cron: Cron): Cron {
  const gaps: { last: number; next: number }[] = [];
  function around(time: number): { last: number; next: number } {
    const known = gaps.find(({ last, next }) => last <= time && time < next);
    if (known) return known;
    if (gaps.unshift({ last: cron.last(time), next: cron.next(time) }) > REMEMBERED_SPANS) gaps.pop();
    return gaps[0];
  }
  return { last: (time) => around(time).last, next: (time) => around(time).next };
}

/** For a line that is asked about at every sample. */
export function calendarOf(line: CronLine): Promise<Cron> {
  return calendars.getOrInsertComputed(
    `${line.timezone} ${line.cron}`,
    () => parseCron(line).then(remembering),
  );
}
