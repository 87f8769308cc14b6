// The rules of runs, written again as plainly as possible, with no code shared with the engine.

const WRONG = "invalid-transition";

const isOpen = (attempt) => attempt?.status === "requested" || attempt?.status === "started";
const latest = (run, name) => run.attempts.findLast((attempt) => attempt.name === name);
const isPaused = (run) => Object.values(run.pauses).includes("open");

const newRun = () => ({ seq: 0, inPart: 0, pauses: {}, approvals: {}, attempts: [], keys: {} });

const opens = (...types) => ({ types, isBounded: true });
const closes = (...types) => ({ types, isBounded: false });

/** Each changes a copy of the run and names the events, or returns an error's code. */
const RULES = {
  start: (run) => (run.seq > 0 ? WRONG : opens("run.started")),
  note: (_, { count }) => opens(...Array(count).fill("x.note")),
  phase(run, { name }) {
    if (run.phase === name) return opens();
    run.phase = name;
    return opens("run.phase_changed");
  },
  pause(run, { name }) {
    if (run.pauses[name] === "open") return opens();
    run.pauses[name] = "open";
    return opens("run.paused");
  },
  resume(run, { name }) {
    if (run.pauses[name] !== "open") return run.pauses[name] ? opens() : "unknown-pause";
    run.pauses[name] = "closed";
    return closes("run.resumed");
  },
  continue(run) {
    run.inPart = 0;
    return closes("run.continued");
  },
  finish(run, { status }) {
    const open = run.attempts.filter(isOpen);
    if (status === "ok" && open.length > 0) return WRONG;
    for (const attempt of open) attempt.status = "interrupted";
    run.outcome = status;
    return closes(...open.map(() => "dispatch.interrupted"), "run.finished");
  },
  request(run, { name }) {
    const before = latest(run, name);
    if (isPaused(run) || (before && before.status !== "failed")) return WRONG;
    run.attempts.push({ name, number: (before?.number ?? 0) + 1, status: "requested" });
    return opens("dispatch.requested");
  },
  begin(run, { name }) {
    const attempt = latest(run, name);
    if (attempt?.status !== "requested") return attempt ? WRONG : "unknown-dispatch";
    attempt.status = "started";
    return opens("dispatch.started");
  },
  end(run, { name, status }) {
    const attempt = latest(run, name);
    if (!isOpen(attempt)) return attempt ? WRONG : "unknown-dispatch";
    attempt.status = status;
    return closes(`dispatch.${status}`);
  },
  ask(run, { name }) {
    if (run.approvals[name]) return opens();
    run.approvals[name] = "pending";
    return opens("approval.requested");
  },
  decide(run, { name, status }) {
    const before = run.approvals[name];
    if (before === status) return opens();
    if (before !== "pending" && before !== "held") return before ? WRONG : "unknown-approval";
    run.approvals[name] = status;
    return (status === "held" ? opens : closes)("approval.decided");
  },
};

export class Model {
  log = [];
  runs = new Map();
  bound = 2048;

  /** `{seq, replayed}`, or the code of the refusal. */
  answer({ key, expectedSeq, ...command }) {
    const run = structuredClone(this.runs.get(command.run)) ?? newRun();
    if (command.op === "bound") return this.setBound(run, command.count);
    const input = JSON.stringify(command, Object.keys(command).sort());
    const first = run.keys[key];
    if (first) return first.input === input ? { seq: first.seq, replayed: true } : "idempotency-conflict";
    if (expectedSeq !== undefined && expectedSeq !== run.seq) return "seq-conflict";
    if (run.seq === 0 && command.op !== "start") return "unknown-run";
    if (run.outcome && command.op !== "begin" && command.op !== "end") return WRONG;

    const decision = RULES[command.op](run, command);
    if (typeof decision === "string") return decision;
    const types = key && decision.types.length === 0 ? ["key.recorded"] : decision.types;
    if (decision.isBounded && types.length > 0 && run.inPart + types.length > this.bound) return "bound-exceeded";
    if (key) run.keys[key] = { input, seq: run.seq + types.length };
    return this.store(command.run, run, types);
  }

  show(id) {
    const run = this.runs.get(id);
    const { pauses, approvals, inPart } = run;
    const attempts = run.attempts.map(({ name, number, status }) => `${name}#${number} ${status}`);
    return { status: run.outcome ?? (isPaused(run) ? "paused" : "running"), pauses, approvals, inPart, attempts };
  }

  private setBound(main, bound) {
    if (bound === this.bound) return this.store("main", main, []);
    const isFull = main.inPart >= this.bound;
    if (isFull) main.inPart = 0;
    this.bound = bound;
    return this.store("main", main, [...(isFull ? ["run.continued"] : []), "config.set"]);
  }

  private store(id, run, types) {
    for (const type of types) this.log.push({ run: id, seq: ++run.seq, type });
    run.inPart += types.length;
    this.runs.set(id, run);
    return { seq: run.seq, replayed: false };
  }
}
