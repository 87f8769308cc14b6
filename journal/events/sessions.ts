import type { ProcessIdentity } from "../../system/identity.ts";
import { builtIn } from "../event.ts";

export const SESSION_STATUSES = ["running", "dormant", "ended"] as const;
export type SessionStatus = (typeof SESSION_STATUSES)[number];

export const AGENTS = ["claude", "codex"] as const;
export type Agent = (typeof AGENTS)[number];

/** A field that is left out keeps its value, and null clears it. */
export interface SessionFields {
  stream?: string | null;
  role?: string | null;
  cwd?: string | null;
  process?: ProcessIdentity;
  /** Whose hooks report on it. */
  agent?: Agent;
  transcriptPath?: string;
  /** The session that it runs inside. */
  parent?: string | null;
}

/** The runlog process that starts a session's command. */
export interface Launcher {
  readonly by: "run" | "restart";
  readonly process: ProcessIdentity;
}

/** Why a session stopped running. */
export interface SessionEnding {
  reason?: string;
  exitCode?: number;
  signal?: string;
}

interface Of {
  sessionId: string;
}

/** The session is running: for the first time, or again. */
export const SessionLaunched = builtIn("session.launched").of<Of & SessionFields & { launcher?: Launcher }>();
export const SessionUpdated = builtIn("session.updated").of<Of & SessionFields>();
export const SessionHeartbeat = builtIn("session.heartbeat").of<Of>();
export const SessionStatusChanged = builtIn("session.status_changed").of<
  Of & SessionEnding & { status: SessionStatus }
>();
export const SessionRemoved = builtIn("session.removed").of<Of>();
