import { Argument, type Command, Option } from "commander";
import type { Restart } from "../../../fleet/restart-sessions.ts";
import { SESSION_STATUSES, type SessionStatus } from "../../../journal/events/sessions.ts";
import { locateStore } from "../../../store/open.ts";
import { parseRoster, type Roster, type SessionInput } from "../../../store/roster.ts";
import type { WriteOptions } from "../../../store/run.ts";
import { describeSkipped, type SessionReport } from "../../../store/sessions.ts";
import type { Store } from "../../../store/store.ts";
import { refuse } from "../../../system/errors.ts";
import { parseJson } from "../../../system/json.ts";
import { counted, shellWord } from "../../../system/text.ts";
import { acknowledged, action, reading, type Reply, withStore, writeCommand } from "../action.ts";
import { readInput, whole } from "../input.ts";
import { warn } from "../output.ts";
import { type Cell, line, moment, statusWord, table } from "../terminal.ts";

const MAX_ROSTER_BYTES = 8 * 2 ** 20;

const statusOption = (about: string): Option => new Option("--status <status>", about).choices(SESSION_STATUSES);

function withLabels(command: Command): Command {
  return command
    .option("--stream <name>", "its stream of work")
    .option("--role <name>", "its role")
    .option("--cwd <dir>", "the folder that it runs in");
}

async function recordRoster(store: Store, file: string, options: WriteOptions): Promise<Reply> {
  const roster = await readInput(file, MAX_ROSTER_BYTES, (text) => {
    const value = parseJson(text);
    // Checked here as well, so that a refusal names the file.
    parseRoster(value);
    return value as Roster;
  });
  const receipt = await store.sessions.setRoster(roster, options);
  for (const row of receipt.skipped) warn(describeSkipped(row));
  return acknowledged(receipt, `recorded ${counted(receipt.recorded.length, "session")}`);
}

function renderSessions(rows: readonly SessionReport[]): Cell[] {
  if (rows.length === 0) return ["no sessions"];
  const cells = rows.map(({ id, status, alive, role, stream, pid, lastSeen, cwd }) => {
    const process = alive === null ? "unknown" : alive ? "alive" : status === "running" ? statusWord("dead") : "gone";
    return [id, statusWord(status), process, pid ?? "", role ?? "", stream ?? "", moment(lastSeen), cwd ?? ""];
  });
  return table(cells, ["SESSION", "STATUS", "PROCESS", "PID", "ROLE", "STREAM", "LAST SEEN", "CWD"]);
}

function renderRestart({ dryRun, restarted, skipped, failed }: Restart): Cell[] {
  const lines = [
    ...restarted.map(({ id, cwd, command, pid, output }) =>
      dryRun
        ? `would restart ${id} in ${cwd}: ${command.map(shellWord).join(" ")}`
        : `restarted ${id} in ${cwd} as pid ${pid}; its output goes to ${output}`,
    ),
    ...skipped.map(({ id, reason }) => `skipped ${id}: ${reason}`),
    ...failed.map(({ id, error }) => line(statusWord("failed"), `to restart ${id}: ${error}`)),
  ];
  return lines.length > 0 ? lines : ["no session is dormant"];
}

/** Commander drops the "--" that parts the ids from the command. */
function splitAtDashes(args: readonly string[]): { ids?: string[]; command: string[] } {
  const dashes = process.argv.indexOf("--");
  const command = dashes < 0 ? [] : process.argv.slice(dashes + 1);
  if (command.length === 0) {
    refuse("invalid-input", "give the command after --, as in `runlog session restart -- my-agent --resume {id}`");
  }
  const ids = args.slice(0, -command.length);
  return { ids: ids.length > 0 ? ids : undefined, command };
}

function ledgerCommands(session: Command): void {
  withLabels(writeCommand(session, "set [id]", "record a session, or change the fields given"))
    .option("--pid <pid>", "its process", whole)
    .addOption(statusOption("its status"))
    .addOption(
      new Option("--roster <file>", "record a whole roster from JSON; - is standard input").conflicts([
        "stream",
        "role",
        "cwd",
        "pid",
        "status",
      ]),
    )
    .action(
      withStore<SessionInput & WriteOptions & { roster?: string }>(async (store, { args: [id], options }) => {
        const { roster, ...input } = options;
        if ((id === undefined) === (roster === undefined))
          refuse("invalid-input", "give either an id or --roster FILE");
        if (roster !== undefined) return recordRoster(store, roster, input);
        return acknowledged(await store.sessions.set(id!, input), `session ${id} is recorded`);
      }),
    );

  writeCommand(session, "heartbeat <id>", "record a sign of life").action(
    withStore<WriteOptions>(async (store, { args: [id = ""], options }) =>
      acknowledged(await store.sessions.heartbeat(id, options), `heard from session ${id}`),
    ),
  );

  writeCommand(session, "status <id>", "change a session's status")
    .addArgument(new Argument("<status>").choices(SESSION_STATUSES))
    .action(
      withStore<WriteOptions>(async (store, { args: [id = "", status], options }) =>
        acknowledged(
          await store.sessions.setStatus(id, status as SessionStatus, options),
          `session ${id} is ${status}`,
        ),
      ),
    );

  writeCommand(session, "remove <id>", "take a session off the ledger, leaving its process alone").action(
    withStore<WriteOptions>(async (store, { args: [id = ""], options }) =>
      acknowledged(await store.sessions.remove(id, options), `session ${id} is removed`),
    ),
  );

  session
    .command("list")
    .description("list the sessions, newest first, and whether each is alive")
    .addOption(statusOption("only those with this status"))
    .action(
      reading<{ status?: SessionStatus }>(async (store, { options }) => {
        const rows = await store.sessions.list(options);
        return { json: rows, text: () => renderSessions(rows) };
      }),
    );
}

function launchCommands(session: Command): void {
  withLabels(session.command("run <id> <command...>"))
    .usage("[options] <id> -- <command...>")
    .description("run a command on this terminal as a session, and exit as it does")
    .action(
      action<{ stream?: string; role?: string; cwd?: string }>(async ({ args, options, isJson, dir, open }) => {
        const [id = "", ...command] = args;
        const { runSession, unrecorded } = await import("../../../fleet/run-session.ts");
        const store = await open().catch((error) => {
          warn(unrecorded(id, error));
          return locateStore(dir);
        });
        const outcome = await runSession(store, { ...options, id, command, stdoutToStderr: isJson });
        return { json: outcome, exitCode: outcome.exitCode };
      }),
    );

  session
    .command("restart [words...]")
    .usage("[options] [id...] -- <command...>")
    .description("relaunch dormant sessions in the background; {id}, {role} and {stream} fill the arguments")
    .option("--dry-run", "show what would be run and change nothing")
    .action(
      action<{ dryRun?: boolean }>(async ({ args, options: { dryRun }, open }) => {
        const wanted = splitAtDashes(args);
        const { restartSessions } = await import("../../../fleet/restart-sessions.ts");
        const restart = await restartSessions(await open({ readOnly: dryRun }), { ...wanted, dryRun });
        return { json: restart, text: () => renderRestart(restart), exitCode: restart.failed.length > 0 ? 1 : 0 };
      }),
    );
}

export function sessionCommands(program: Command): void {
  const session = program.command("session").description("keep the ledger of agent sessions, and bring them back");
  ledgerCommands(session);
  launchCommands(session);
}
