import type { Command } from "commander";
import type { Event } from "../../../journal/event.ts";
import { eventBatches } from "../../../store/events.ts";
import { reading } from "../action.ts";
import { repeated, whole } from "../input.ts";
import { jsonLine, write } from "../output.ts";
import { moment, printable } from "../terminal.ts";

const SHOWN_DATA = /^.{160}(?=.)/su;

function textLine({ position, at, run, seq, type, data }: Event): string {
  const json = JSON.stringify(data);
  const cut = SHOWN_DATA.exec(json)?.[0];
  return `${printable(`${String(position).padStart(6)}  ${moment(at)}  ${run}#${seq}  ${type}  ${cut ? `${cut}…` : json}`)}\n`;
}

interface Options {
  run?: string;
  type?: string[];
  from?: number;
  follow?: boolean;
}

export function logCommand(program: Command): void {
  program
    .command("log")
    .description("print events in order; with --json, each whole, one a line")
    .option("--run <run>", "only this run (default: every run)")
    .option("--type <type>", "only this type, or with a final * this family; may be repeated", repeated)
    .option("--from <position>", "start at this position", whole)
    .option("-f, --follow", "go on printing new events, from any process")
    .action(
      reading<Options>(async (store, { options: { run, type, from, follow = false }, isJson }) => {
        for await (const events of eventBatches(store.engine, { run, types: type, from }, follow)) {
          await write(events.map(isJson ? jsonLine : textLine).join(""));
        }
        return {};
      }),
    );
}
