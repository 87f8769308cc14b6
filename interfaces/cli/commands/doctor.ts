import type { Command } from "commander";
import { type Diagnosis, unopenable } from "../../../doctor/doctor.ts";
import { action } from "../action.ts";
import { type Cell, line, statusWord, Styled, styled } from "../terminal.ts";

export function renderDiagnosis({ checks }: Diagnosis): Cell[] {
  return checks.flatMap(({ name, status, detail, run, fix }) => {
    const word = new Styled(statusWord(status).text + " ".repeat(4 - status.length), 4);
    const finding = line(word, styled(run === undefined ? name : `${name} [${run}]`, "bold"), "-", detail);
    return fix === undefined ? [finding] : [finding, `     fix: ${fix}`];
  });
}

export function doctorCommand(program: Command): void {
  program
    .command("doctor")
    .description("check the store and change nothing; exit 1 on FAIL")
    .option("--deep", "also replay the journal and compare the views with it")
    .option("--strict", "exit 1 on WARN too")
    .option("--quiet", "leave out what is OK")
    .action(
      action<{ deep?: boolean; strict?: boolean; quiet?: boolean }>(
        async ({ open, options: { deep, strict, quiet } }) => {
          const { status, checks } = await open({ readOnly: true }).then((store) => store.doctor({ deep }), unopenable);
          const shown = { status, checks: checks.filter((finding) => !quiet || finding.status !== "OK") };
          const hasFailed = status === "FAIL" || (status === "WARN" && strict);
          return { json: shown, text: () => renderDiagnosis(shown), exitCode: hasFailed ? 1 : 0 };
        },
      ),
    );
}
