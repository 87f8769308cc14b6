import { render } from "preact";
import { useEffect } from "preact/hooks";
import { adoptToken } from "./api.ts";
import { onKey, restoreTheme, SECTIONS, switchTheme } from "./keys.ts";
import { type Connection, useConnection } from "./live.ts";
import { Badge, Empty, toneOf, type View } from "./parts.tsx";
import { type Place, usePlace } from "./place.ts";
import { Backfill } from "./views/backfill.tsx";
import { type Health, useHealth } from "./views/doctor.tsx";
import { Overview } from "./views/overview.tsx";
import { Page } from "./views/page.tsx";
import { Pages } from "./views/pages.tsx";
import { Run } from "./views/run.tsx";
import { Sessions } from "./views/sessions.tsx";

function viewOf({ section, name, query }: Place, health: Health): View {
  if (section === "runs" && name) return <Run id={name} />;
  if (section === "pages")
    return name ? <Page slug={name} revision={query.revision} /> : <Pages search={query.search} />;
  if (section === "sessions") return <Sessions status={query.status} />;
  if (section === "backfill") return <Backfill />;
  return <Overview health={health} status={query.status} search={query.search} />;
}

function Masthead({ place, connection, health }: { place: Place; connection: Connection; health: Health }): View {
  const current = place.section === "runs" ? "" : place.section;
  const verdict = health.data?.status ?? "OK";
  return (
    <header class="masthead">
      <a class="brand" href="#/">
        <img src="/icon.svg" alt="" /> runlog
      </a>
      <nav>
        {SECTIONS.map(({ section, label }) => (
          <a href={`#/${section}`} aria-current={section === current ? "page" : undefined}>
            {label}
            {section === "" && verdict !== "OK" && <i class={`dot ${toneOf(verdict)}`} title={`Doctor: ${verdict}`} />}
          </a>
        ))}
      </nav>
      <span role="status">
        <Badge status={connection} />
      </span>
      <button aria-label="Switch between light and dark" title="Light or dark" onClick={switchTheme}>
        ◐
      </button>
    </header>
  );
}

const HINTS = { "1–4": "sections", "/": "search", "j k": "rows", Enter: "open", t: "light or dark" };

function App(): View {
  const place = usePlace();
  const connection = useConnection();
  const health = useHealth();
  const { section, name } = place;
  useEffect(() => {
    document.title = `${name || (SECTIONS.find((known) => known.section === section)?.label ?? "Overview")} · runlog`;
    scrollTo(0, 0);
  }, [section, name]);
  return (
    <>
      <Masthead place={place} connection={connection} health={health} />
      <main key={`${section}/${name}`}>
        {connection === "offline" && (
          <p class="notice bad">The server cannot be reached, so this may be out of date. Trying again…</p>
        )}
        {connection === "locked" ? (
          <Empty title="This page needs its token" command="runlog serve">
            Open the link that the server printed when it started. Each start makes a new one, unless RUNLOG_TOKEN is
            set.
          </Empty>
        ) : (
          viewOf(place, health)
        )}
      </main>
      <footer class="hints">
        {Object.entries(HINTS).map(([key, meaning]) => (
          <span>
            <kbd>{key}</kbd> {meaning}
          </span>
        ))}
      </footer>
    </>
  );
}

adoptToken();
restoreTheme();
addEventListener("hashchange", () => adoptToken() && location.reload());
addEventListener("keydown", onKey);
render(<App />, document.body);
