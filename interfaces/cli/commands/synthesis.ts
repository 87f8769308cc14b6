import type { Command } from "commander";
import { MAX_COMMAND_BYTES } from "../../../journal/record.ts";
import { parseInput } from "../../../commands/fields.ts";
import { synthesisFields } from "../../../commands/synthesis-input.ts";
import { parseJson } from "../../../system/json.ts";
import { acknowledged, runOption, withStore, writeCommand } from "../action.ts";
import { readInput } from "../input.ts";
import { dispatchOption } from "./page.ts";

export function synthesisCommands(program: Command): void {
  const synthesis = program.command("synthesis").description("keep an answer that was worked out from several pages");

  writeCommand(synthesis, "capture [file]", "make a page from one JSON object, in a file or on stdin")
    .addHelpText(
      "after",
      '\nThe object: {"content", "sources": [slugs], and optionally "slug", "title", "question", "topics", "tags", "metadata"}',
    )
    .addOption(runOption())
    .addOption(dispatchOption())
    .action(
      withStore(async (store, { args: [file], options }) => {
        const input = await readInput(file, MAX_COMMAND_BYTES, (text) => parseInput(synthesisFields, parseJson(text)));
        const receipt = await store.pages.captureSynthesis({ ...input, ...options }, "cli_synthesis");
        return acknowledged(receipt, `page ${receipt.slug} is at revision ${receipt.revision}`);
      }),
    );
}
