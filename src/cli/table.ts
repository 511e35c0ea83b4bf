import { printable } from "../util/text.ts";

/** Lines up rows in columns. Cells may hold a publisher's text. */
export function table(rows: readonly (readonly string[])[], indent = ""): string {
  const cells = rows.map((row) => row.map(printable));
  const widths: number[] = [];
  for (const row of cells) {
    row.forEach(({ length }, column) => widths[column] = Math.max(widths[column] ?? 0, length));
  }
  return cells
    .map((row) => `${indent}${row.map((cell, column) => cell.padEnd(widths[column])).join("  ").trimEnd()}\n`)
    .join("");
}
