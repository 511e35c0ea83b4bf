import { UsageError } from "../../util/errors.ts";
import { ALL_OPTIONS, COMMANDS, GLOBAL_OPTIONS } from "../command_list.ts";
import type { Session } from "../session.ts";

/** For the command words typed so far, the words that may follow. Longer ones come first. */
function followers(): [spaced: string, words: string[]][] {
  const flags = (options: object = {}): string[] => Object.keys(options).map((name) => `--${name}`);
  const next = new Map([["completions", new Set(Object.keys(SCRIPTS))]]);
  for (const { name, options } of COMMANDS) {
    const words = name.split(" ");
    for (let count = 0; count <= words.length; count++) {
      const typed = words.slice(0, count).join(" ");
      const own = count < words.length ? [words[count]] : flags(options);
      next.set(typed, new Set([...next.get(typed) ?? [], ...own]));
    }
  }
  return [...next]
    .sort(([left], [right]) => right.length - left.length)
    .map(([typed, words]) => [typed ? ` ${typed} ` : " ", [...words, ...flags(GLOBAL_OPTIONS)]]);
}

/** A line for each flag that takes a value, then for each command. `rest` is `*` where more may follow. */
function forEachCase(line: (spaced: string, rest: string, words: string) => string): string {
  const values = Object.entries(ALL_OPTIONS).filter(([, { value }]) => value)
    .map(([name, { choices = [] }]) => line(` --${name} `, "", choices.join(" ")));
  return [...values, ...followers().map(([spaced, words]) => line(spaced, "*", words.join(" ")))].join("\n");
}

function elvishCase(spaced: string, rest: string, words: string): string {
  return `  if (str:${rest ? "contains" : "has-suffix"} $typed '${spaced}') { put [${words}]; return }`;
}

const SCRIPTS: Record<string, () => string> = {
  bash: () =>
    `_bellhop() {
  local words word="\${COMP_WORDS[COMP_CWORD]}" hidden='-*'
  case " \${COMP_WORDS[*]:1:COMP_CWORD-1} " in
${forEachCase((spaced, rest, words) => `    *"${spaced}"${rest}) words="${words}" ;;`)}
  esac
  [[ $word == -* ]] && hidden=
  COMPREPLY=($(compgen -W "$words" -X "$hidden" -- "$word"))
}
complete -o default -F _bellhop bellhop`,
  zsh: () =>
    `#compdef bellhop
_bellhop() {
  local -a offered
  case " \${words[2,CURRENT-1]} " in
${forEachCase((spaced, rest, words) => `    *"${spaced}"${rest}) offered=(${words}) ;;`)}
  esac
  [[ $PREFIX == -* ]] || offered=(\${offered:#-*})
  compadd -a offered || _files
}
if [ "$funcstack[1]" = _bellhop ]; then _bellhop "$@"; else compdef _bellhop bellhop; fi`,
  fish: () =>
    `function __bellhop_words
  switch (string join " " -- (commandline -opc) "")
${forEachCase((spaced, rest, words) => `    case "*${spaced}${rest}"; string split -n " " -- "${words}"`)}
  end
end
complete -c bellhop -a '(__bellhop_words)'`,
  elvish: () =>
    `use str
fn bellhop-words {|typed|
${forEachCase(elvishCase)}
}
set edit:completion:arg-completer[bellhop] = {|@words|
  var word = $words[-1]
  var offered = [(all (bellhop-words (str:join ' ' $words[..-1])' ') | each {|offer|
    if (and (str:has-prefix $offer $word) (or (str:has-prefix $word -) (not (str:has-prefix $offer -)))) { put $offer }
  })]
  if (eq $offered []) { edit:complete-filename $word } else { all $offered }
}`,
  powershell: () =>
    `Register-ArgumentCompleter -Native -CommandName bellhop -ScriptBlock {
  param($word, $command, $cursor)
  $typed = $command.CommandElements | Where-Object { $_.Extent.EndOffset -lt $cursor }
  $words = switch -Wildcard ("$typed ") {
${forEachCase((spaced, rest, words) => `    '*${spaced}${rest}' { -split '${words}'; break }`)}
  }
  $words | Where-Object { $_ -and $_.StartsWith($word) -and ($word -like '-*' -or $_ -notlike '-*') }
}`,
};

export async function completions({ args, stdout }: Session): Promise<number> {
  const [shell] = args.operands;
  if (!Object.hasOwn(SCRIPTS, shell)) {
    throw new UsageError(`SHELL must be one of ${Object.keys(SCRIPTS).join(", ")}`);
  }
  await stdout.write(`${SCRIPTS[shell]()}\n`);
  return 0;
}
