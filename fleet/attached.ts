import { spawn } from "node:child_process";
import { once } from "node:events";
import { constants } from "node:os";
import { codeOf, messageOf, refuse } from "../system/errors.ts";

export interface Ending {
  /** As a shell would give it: 128 plus the signal's number, if a signal ended the process. */
  readonly exitCode: number;
  readonly signal?: NodeJS.Signals;
}

export interface Attached {
  readonly pid: number;
  readonly ended: Promise<Ending>;
}

export interface AttachOptions {
  readonly env: Record<string, string>;
  /** Keeps our stdout for ourselves. */
  readonly stdoutToStderr?: boolean;
}

const FORWARDED = ["SIGINT", "SIGQUIT", "SIGTERM", "SIGHUP"] as const;

export function refuseLaunch(program: string, error: unknown): never {
  const reason = codeOf(error) === "ENOENT" ? "it was not found" : messageOf(error);
  refuse("launch-failed", `cannot run "${program}": ${reason}. Check its name, its permissions and PATH`, { program });
}

/** Runs a command on our terminal, with no shell, and passes our signals on until it ends. */
export async function launchAttached(command: readonly string[], options: AttachOptions): Promise<Attached> {
  const [program = "", ...args] = command;
  try {
    const child = spawn(program, args, {
      stdio: ["inherit", options.stdoutToStderr ? process.stderr.fd : "inherit", "inherit"],
      env: { ...process.env, ...options.env },
    });
    await once(child, "spawn");
    const forward = (signal: NodeJS.Signals): void => {
      // A terminal sends what is typed to the child as well, and a second Ctrl-C often means "at once".
      const wasTyped = process.stdin.isTTY && (signal === "SIGINT" || signal === "SIGQUIT");
      if (!wasTyped) child.kill(signal);
    };
    for (const signal of FORWARDED) process.on(signal, forward);
    const ended = new Promise<Ending>((resolve) =>
      child.once("exit", (code, signal) => {
        for (const forwarded of FORWARDED) process.off(forwarded, forward);
        resolve(signal ? { exitCode: 128 + constants.signals[signal], signal } : { exitCode: code! });
      }),
    );
    return { pid: child.pid!, ended };
  } catch (error) {
    refuseLaunch(program, error);
  }
}
