import { type Command, COMMANDS, GLOBAL_OPTIONS, type Option } from "./command_list.ts";
import { table } from "./table.ts";

function optionTable(options: Record<string, Option>): string {
  const rows = Object.entries(options).map(([name, { short, value, choices, help }]) => [
    `${short ? `-${short},` : "   "} --${name} ${choices?.join("|") ?? value ?? ""}`,
    help,
  ]);
  return table(rows, "  ");
}

function commandHelp({ name, operands, summary, options }: Command): string[] {
  return [
    `${summary}\n`,
    `Usage: bellhop ${name} [OPTIONS] ${operands}`.trimEnd() + "\n",
    ...options ? [`Options:\n${optionTable(options)}`] : [],
  ];
}

function groupHelp(group: string): string[] {
  const members = COMMANDS.filter(({ name }) => name.startsWith(group));
  return [
    "bellhop runs your triggers when something happens, and loses none of them\n",
    `Usage: bellhop ${group && `${group} `}COMMAND [OPTIONS]\n`,
    `Commands:\n${table(members.map(({ name, summary }) => [name, summary]), "  ")}`,
  ];
}

/** Help for a command, for a group of them, or for all with the topic "". */
export function help(topic: string): string {
  const command = COMMANDS.find(({ name }) => name === topic);
  const own = command ? commandHelp(command) : groupHelp(topic);
  return [...own, `Global options:\n${optionTable(GLOBAL_OPTIONS)}`].join("\n");
}
