// Sets of moments, as lists of spans.

/** From the first up to but without the second, in milliseconds since the epoch. */
export type Span = readonly [from: number, to: number];

/** Sorts the spans, and joins those that meet. The functions below take lists in this form. */
export function union(spans: readonly Span[]): Span[] {
  const joined: [number, number][] = [];
  for (const [from, to] of spans.filter(([from, to]) => from < to).sort(([a], [b]) => a - b)) {
    const last = joined.at(-1);
    if (last && from <= last[1]) last[1] = Math.max(last[1], to);
    else joined.push([from, to]);
  }
  return joined;
}

export function intersection(left: readonly Span[], right: readonly Span[]): Span[] {
  const shared: Span[] = [];
  for (let [l, r] = [0, 0]; l < left.length && r < right.length;) {
    const [from, to] = [Math.max(left[l][0], right[r][0]), Math.min(left[l][1], right[r][1])];
    if (from < to) shared.push([from, to]);
    if (left[l][1] < right[r][1]) l++;
    else r++;
  }
  return shared;
}

export function without(spans: readonly Span[], holes: readonly Span[]): Span[] {
  const starts = [-Infinity, ...holes.map(([, to]) => to)];
  return intersection(spans, starts.map((from, index) => [from, holes[index]?.[0] ?? Infinity]));
}

export function lengthOf(spans: readonly Span[]): number {
  return spans.reduce((sum, [from, to]) => sum + to - from, 0);
}

/** The start of the UTC hour or day that holds `time`. */
export function startOf(time: number, unit: number): number {
  return Math.floor(time / unit) * unit;
}

/** The starts of the hours or days that a span touches. */
export function startsIn([from, to]: Span, unit: number): number[] {
  const first = startOf(from, unit);
  return Array.from({ length: Math.ceil((to - first) / unit) }, (_, index) => first + index * unit);
}
