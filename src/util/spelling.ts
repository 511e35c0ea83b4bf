/** Edits between two words, counting a swap of neighbours as one. */
function distance(left: string, right: string): number {
  const rows = [Array.from({ length: right.length + 1 }, (_, column) => column)];
  for (let i = 1; i <= left.length; i++) {
    const row = rows[i] = [i];
    for (let j = 1; j <= right.length; j++) {
      const replaced = rows[i - 1][j - 1] + (left[i - 1] === right[j - 1] ? 0 : 1);
      const swapped = left[i - 1] === right[j - 2] && left[i - 2] === right[j - 1];
      row[j] = Math.min(rows[i - 1][j] + 1, row[j - 1] + 1, swapped ? rows[i - 2][j - 2] + 1 : replaced);
    }
  }
  return rows[left.length][right.length];
}

/** ` (did you mean "x"?)` for the known word nearest to `word`, or nothing if none is near. */
export function didYouMean(word: string, known: readonly string[]): string {
  const typed = word.toLowerCase().slice(0, 64);
  const [nearest] = known
    .map((candidate) => ({ candidate, edits: distance(typed, candidate.toLowerCase()) }))
    .filter(({ candidate, edits }) =>
      edits <= Math.max(1, Math.floor(candidate.length / 3)) || candidate.startsWith(`${typed}_`)
    )
    .sort((left, right) => left.edits - right.edits);
  return nearest ? ` (did you mean "${nearest.candidate}"?)` : "";
}
