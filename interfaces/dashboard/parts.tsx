import type { ComponentChildren, JSX } from "preact";
import { useState } from "preact/hooks";
import { headroom, percentOf, WARN_FROM } from "../../journal/bounds.ts";
import { type Live, useNow } from "./live.ts";
import { refine } from "./place.ts";

export type View = JSX.Element;

interface Parent {
  children?: ComponentChildren;
}

export const figure = (count: number): string => count.toLocaleString("en");

const STATUSES_BY_TONE = {
  good: ["OK", "ok", "completed", "granted", "alive", "live"],
  warn: ["WARN", "paused", "interrupted", "pending", "held", "dormant", "open"],
  bad: ["FAIL", "failed", "rejected", "dead", "offline", "owner gone"],
  busy: ["running", "started", "requested"],
};

export const toneOf = (status: string): string =>
  Object.entries(STATUSES_BY_TONE).find(([, statuses]) => statuses.includes(status))?.[0] ?? "plain";

export const Badge = ({ status }: { status: string }): View => <span class={`badge ${toneOf(status)}`}>{status}</span>;

export function Card({ title, tools, children }: Parent & { title: string; tools?: ComponentChildren }): View {
  return (
    <section class="card" aria-label={title}>
      <header>
        <h2>{title}</h2>
        {tools}
      </header>
      {children}
    </section>
  );
}

export function Stat({ label, value, children }: Parent & { label: string; value: string }): View {
  return (
    <div class="stat">
      <span class="muted">{label}</span>
      <strong>{value}</strong>
      <div class="muted">{children}</div>
    </div>
  );
}

/** A headroom bar, marked where the doctor starts to warn. One that renews itself is never a worry. */
export function Meter(props: { label: string; used: number; bound: number; renews?: boolean }): View {
  const { label, used, bound, renews } = props;
  const percent = percentOf(used, bound);
  const reading = `${figure(used)} of ${figure(bound)}`;
  return (
    <div class={`meter ${renews ? "ample" : headroom(used, bound)}`} title={`${label}: ${reading}`}>
      <div
        class="track"
        role="meter"
        aria-label={label}
        aria-valuenow={Math.min(percent, 100)}
        aria-valuetext={reading}
      >
        <div class="fill" style={{ width: `${Math.min(100, (used * 100) / bound)}%` }} />
        <div class="mark" style={{ left: `${WARN_FROM * 100}%` }} />
      </div>
      <span>{percent}%</span>
    </div>
  );
}

const UNITS = [
  ["d", 86_400],
  ["h", 3600],
  ["min", 60],
  ["s", 1],
] as const;

export function Ago({ at }: { at: string }): View {
  const seconds = (useNow() - Date.parse(at)) / 1000;
  const unit = seconds < 5 ? undefined : UNITS.find(([, length]) => seconds >= length);
  return (
    <time dateTime={at} title={new Date(at).toLocaleString()}>
      {unit ? `${Math.floor(seconds / unit[1])} ${unit[0]} ago` : "just now"}
    </time>
  );
}

export const clock = (at: string | number): string => new Date(at).toLocaleTimeString([], { hour12: false });

export function Command({ text }: { text: string }): View {
  const [isCopied, setCopied] = useState(false);
  const copy = (): void => void navigator.clipboard.writeText(text).then(() => setCopied(true));
  return (
    <span class="command">
      <code>{text}</code>
      <button aria-label={`Copy ${text}`} onClick={copy} onBlur={() => setCopied(false)}>
        {isCopied ? "Copied" : "Copy"}
      </button>
    </span>
  );
}

export function Empty({ title, command, children }: Parent & { title: string; command?: string }): View {
  return (
    <div class="empty">
      <strong>{title}</strong>
      {children && <p>{children}</p>}
      {command && <Command text={command} />}
    </div>
  );
}

export function Loaded<Data>({ live, children }: { live: Live<Data>; children: (data: Data) => View }): View {
  if (live.error !== undefined) return <Empty title="This cannot be shown">{live.error}</Empty>;
  return live.data === undefined ? <div class="empty loading">Loading…</div> : children(live.data);
}

export function Search({ label, value }: { label: string; value: string | undefined }): View {
  // Left to the browser once drawn: the address lags the keys, and must not overwrite them.
  const [initial] = useState(value);
  return (
    <input
      type="search"
      aria-label={label}
      placeholder={label}
      defaultValue={initial}
      onInput={({ currentTarget }) => refine({ search: currentTarget.value })}
    />
  );
}

export function StatusFilter({ statuses, chosen }: { statuses: readonly string[]; chosen: string | undefined }): View {
  return (
    <div class="choices" role="group" aria-label="Status">
      {[undefined, ...statuses].map((status) => (
        <button aria-pressed={status === chosen} onClick={() => refine({ status })}>
          {status ?? "all"}
        </button>
      ))}
    </div>
  );
}

export function Table({ columns, children }: Parent & { columns: string[] }): View {
  return (
    <div class="scroll">
      <table class="rows">
        <thead>
          <tr>
            {columns.map((column) => (
              <th scope="col">{column}</th>
            ))}
          </tr>
        </thead>
        <tbody>{children}</tbody>
      </table>
    </div>
  );
}

export function Facts({ facts }: { facts: Record<string, ComponentChildren> }): View {
  return (
    <dl class="facts">
      {Object.entries(facts)
        .filter(([, value]) => value !== undefined)
        .map(([name, value]) => (
          <div key={name}>
            <dt>{name}</dt>
            <dd>{value}</dd>
          </div>
        ))}
    </dl>
  );
}
