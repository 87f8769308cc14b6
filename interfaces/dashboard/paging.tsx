import { useState } from "preact/hooks";
import { figure, type View } from "./parts.tsx";

type Cursor = string | number;

export interface Paging {
  readonly after: Cursor | undefined;
  /** The cursors of the parts before this one, and its own. */
  readonly trail: readonly Cursor[];
  readonly setTrail: (trail: Cursor[]) => void;
}

/** Only one part of a list is ever in the document, however long the list. Another `filter` starts from the top. */
export function usePaging(filter = ""): Paging {
  const [state, setState] = useState({ filter, trail: [] as Cursor[] });
  const trail = state.filter === filter ? state.trail : [];
  return { after: trail.at(-1), trail, setTrail: (trail) => setState({ filter, trail }) };
}

export function Pager({ paging, next, total }: { paging: Paging; next: Cursor | null; total?: number }): View | null {
  const { trail, setTrail } = paging;
  if (next === null && trail.length === 0) return null;
  return (
    <footer>
      <span class="muted">
        Page {trail.length + 1}
        {total !== undefined && ` · ${figure(total)} in all`}
      </span>
      <button disabled={trail.length === 0} onClick={() => setTrail(trail.slice(0, -1))}>
        Previous
      </button>
      <button disabled={next === null || next === paging.after} onClick={() => setTrail([...trail, next!])}>
        Next
      </button>
    </footer>
  );
}
