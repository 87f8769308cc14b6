import type { Command } from "commander";
import { appendLines } from "../../../store/appending.ts";
import { counted } from "../../../system/text.ts";
import { keyOption, runOption, withStore } from "../action.ts";
import { openInput } from "../input.ts";

export function appendCommand(program: Command): void {
  program
    .command("append [file]")
    .description("append JSON Lines of {type, data, key?} from a file or stdin, up to the first line that is refused")
    .addOption(runOption())
    .addOption(keyOption())
    .action(
      withStore<{ run: string; key?: string }>(async (store, { args: [file], options }) => {
        const result = await appendLines(store.engine, openInput(file), options);
        const replayed = result.replayed > 0 ? `; ${result.replayed} had gone in before` : "";
        return { json: result, text: () => [`${counted(result.appended, "line")} went in${replayed}`] };
      }),
    );
}
