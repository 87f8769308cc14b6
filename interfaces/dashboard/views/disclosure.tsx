import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import type { View } from "../parts.tsx";

export const pretty = (value: unknown): string => JSON.stringify(value, null, 2);

interface Props {
  kind: string;
  summary: ComponentChildren;
  children: () => ComponentChildren;
}

/** A row that opens. What it holds may be large, so it is drawn only then. */
export function Disclosure({ kind, summary, children }: Props): View {
  const [isOpen, setOpen] = useState(false);
  return (
    <details class={`disclosure ${kind}`} onToggle={({ currentTarget }) => setOpen(currentTarget.open)}>
      <summary data-row>{summary}</summary>
      {isOpen && <div class="disclosed">{children()}</div>}
    </details>
  );
}
