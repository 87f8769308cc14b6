export const SECTIONS = [
  { section: "", label: "Overview" },
  { section: "sessions", label: "Sessions" },
  { section: "pages", label: "Pages" },
  { section: "backfill", label: "Backfill" },
];

const THEME = "runlog.theme";

export function restoreTheme(): void {
  document.documentElement.style.colorScheme = localStorage.getItem(THEME) ?? "";
}

/** Switching back to what the system has follows the system again. */
export function switchTheme(): void {
  if (localStorage.getItem(THEME)) localStorage.removeItem(THEME);
  else localStorage.setItem(THEME, matchMedia("(prefers-color-scheme: dark)").matches ? "light" : "dark");
  restoreTheme();
}

function stepThroughRows(step: number): void {
  const rows = [...document.querySelectorAll<HTMLElement>("[data-row]")];
  const current = rows.indexOf(document.activeElement as HTMLElement);
  rows[current < 0 ? 0 : current + step]?.focus();
}

const ACTIONS: Partial<Record<string, () => void>> = {
  "/": () => document.querySelector<HTMLInputElement>("input[type=search]")?.focus(),
  j: () => stepThroughRows(1),
  k: () => stepThroughRows(-1),
  t: switchTheme,
  ...Object.fromEntries(SECTIONS.map(({ section }, index) => [index + 1, () => location.assign(`#/${section}`)])),
};

const ACTIONS_WHILE_TYPING: typeof ACTIONS = {
  Escape: () => (document.activeElement as HTMLElement).blur(),
  Enter: () => stepThroughRows(1),
  ArrowDown: () => stepThroughRows(1),
};

export function onKey(event: KeyboardEvent): void {
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
  const act = (event.target instanceof HTMLInputElement ? ACTIONS_WHILE_TYPING : ACTIONS)[event.key];
  if (!act) return;
  event.preventDefault();
  act();
}
