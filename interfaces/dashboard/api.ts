export type Query = Record<string, string | number | undefined>;

const TOKEN = "runlog.token";

/** Takes the token out of the link, so that it is not left in the address bar to be copied or seen. */
export function adoptToken(): boolean {
  if (!location.hash.startsWith("#token=")) return false;
  localStorage.setItem(TOKEN, new URLSearchParams(location.hash.slice(1)).get("token")!);
  history.replaceState(null, "", "#/");
  return true;
}

export function withQuery(path: string, query: Query = {}): string {
  const given = Object.entries(query).filter(([, value]) => value !== undefined && value !== "");
  const text = new URLSearchParams(given.map(([name, value]) => [name, String(value)])).toString();
  return text ? `${path}?${text}` : path;
}

export function request(path: string, signal?: AbortSignal): Promise<Response> {
  return fetch(path, { signal, headers: { authorization: `Bearer ${localStorage.getItem(TOKEN)}` } });
}

/** The server's own refusal, as against a failure to reach it. */
export class Refusal extends Error {}

export async function get<Answer>(path: string, signal?: AbortSignal): Promise<Answer> {
  const response = await request(path, signal);
  const body: unknown = await response.json();
  if (response.ok) return body as Answer;
  throw new Refusal((body as { error: { message: string } }).error.message);
}

export const segment = (text: string): string => encodeURIComponent(text.toWellFormed());

export const slugPath = (slug: string): string => slug.split("/").map(segment).join("/");
