import { refuse } from "./fields.ts";

const LONGEST_PATTERN = 1000;
const TOKEN = /\[([!^]?)(\]?[^\]]*)\]|\\?./gsu;

const escaped = (char: string): string => `\\u{${char.codePointAt(0)!.toString(16)}}`;

function setOf(members: string): string {
  return members.replace(/(.)(?:-(.))?/gsu, (_range, low: string, high: string = low) => {
    if (low.codePointAt(0)! > high.codePointAt(0)!) refuse("has a glob with a range that runs backwards");
    return `${escaped(low)}-${escaped(high)}`;
  });
}

/** What stands between the stars, as regular expressions that repeat nothing and so cannot backtrack. */
function piecesOf(pattern: string): string[] {
  const pieces = [""];
  for (const [token, negation, members] of pattern.matchAll(TOKEN)) {
    if (token === "[" || members === "") refuse("has a glob with an unclosed [: write \\[ for the character");
    if (token === "*") pieces.push("");
    else if (members) pieces[pieces.length - 1] += `[${negation && "^"}${setOf(members)}]`;
    else pieces[pieces.length - 1] += token === "?" ? "." : escaped([...token].at(-1)!);
  }
  return pieces;
}

/** Tests whole texts against `*`, `?`, `[a-z]`, `[!a-z]` and `\`, in time that is linear in the text. */
export function compileGlob(pattern: string): (text: string) => boolean {
  if (pattern.length > LONGEST_PATTERN) refuse("has a glob of more than 1,000 characters");
  const pieces = piecesOf(pattern).map((piece, index, { length }) =>
    new RegExp(index === length - 1 ? `${piece}$` : piece, index === 0 ? "suy" : "sug")
  );
  return (text) => {
    let at = 0;
    // The earliest place for a piece leaves the most room for the rest, so no other needs trying.
    for (const piece of pieces) {
      piece.lastIndex = at;
      if (!piece.test(text)) return false;
      at = piece.lastIndex;
    }
    return true;
  };
}
