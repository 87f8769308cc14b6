import { type Command, Option } from "commander";
import type { Receipt } from "../../commands/command.ts";
import { MAIN_RUN } from "../../journal/event.ts";
import { storeExists } from "../../journal/manifest.ts";
import { type EngineSetup, openEngine } from "../../store/open.ts";
import { Store } from "../../store/store.ts";
import { whole } from "./input.ts";
import { jsonLine, progressOf, tell, textLines, warn, write } from "./output.ts";
import type { Cell } from "./terminal.ts";

/** What a command has to say: `json` with --json, else `text`. */
export interface Reply {
  readonly json?: unknown;
  readonly text?: () => readonly Cell[];
  readonly exitCode?: number;
}

export interface Invocation<Options> {
  /** The command's own options, without --store and --json. */
  readonly options: Options;
  readonly args: string[];
  readonly isJson: boolean;
  /** The value of --store. */
  readonly dir: string | undefined;
  /** Opens the store, which is closed when the command ends. */
  readonly open: (setup?: EngineSetup) => Promise<Store>;
}

/** Makes a command's action: it runs `handle`, prints the reply and closes the store. */
export function action<Options = object>(handle: (invocation: Invocation<Options>) => Promise<Reply>) {
  return async function (this: Command): Promise<void> {
    const { store: dir, json: isJson = false } = this.optsWithGlobals<{ store?: string; json?: boolean }>();
    let store: Store | undefined;
    const open = async (setup?: EngineSetup): Promise<Store> =>
      (store ??= new Store(await openEngine({ dir, onWarning: warn, onProgress: progressOf, ...setup })));
    try {
      const reply = await handle({ options: this.opts() as Options, args: this.args, isJson, dir, open });
      process.exitCode = reply.exitCode;
      if (isJson && reply.json !== undefined) await write(jsonLine(reply.json));
      else if (!isJson && reply.text) await write(textLines(reply.text()));
    } finally {
      await store?.close();
    }
  };
}

/** The action of a command that works on the store. */
export function withStore<Options = object>(handle: (store: Store, invocation: Invocation<Options>) => Promise<Reply>) {
  return action<Options>(async (invocation) => handle(await invocation.open(), invocation));
}

/** The same for one that only reads. A store that is not there reads as empty, and is not created. */
export function reading<Options = object>(handle: (store: Store, invocation: Invocation<Options>) => Promise<Reply>) {
  return withStore<Options>((store, invocation) => {
    const { disk, layout } = store.engine;
    if (!storeExists(disk, layout)) tell(`there is no store at ${store.dir} yet; the first write makes it`);
    return handle(store, invocation);
  });
}

export const runOption = (): Option =>
  new Option("--run <run>", "the run").default(process.env.RUNLOG_RUN || MAIN_RUN, "$RUNLOG_RUN, else main");

export const keyOption = (): Option => new Option("--key <key>", "make a retry safe: the same key never writes twice");

/** Adds a subcommand that writes, with the options that every write takes. */
export function writeCommand(parent: Command, usage: string, description: string): Command {
  return parent
    .command(usage)
    .description(description)
    .addOption(keyOption())
    .option("--expected-seq <n>", "refuse unless this is the seq of the run's last event", whole);
}

export function acknowledged<Result extends Receipt>(receipt: Result, done: string): Reply {
  const note = receipt.replayed
    ? "replayed: this key was used before"
    : receipt.changed
      ? `position ${receipt.position}`
      : "no change";
  return { json: receipt, text: () => [`${done} (${note})`] };
}
