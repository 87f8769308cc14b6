import type { HttpBindings } from "@hono/node-server";
import { Hono } from "hono";
import type { Store } from "../../store/store.ts";
import { refuseStrangers, tokenGuard } from "./access.ts";
import { assetReply, ASSETS } from "./assets.ts";
import { type Feed, FEEDS, type Streams } from "./feed.ts";
import { type Call, fieldReader } from "./fields.ts";
import { openApiDocument } from "./openapi.ts";
import { errorReply, jsonReply, turnAway } from "./replies.ts";
import { type Description, PATH_FIELD, type Route } from "./route.ts";
import { BACKFILL_ROUTE } from "./routes/backfill.ts";
import { PAGE_ROUTES } from "./routes/pages.ts";
import { RUN_ROUTES } from "./routes/runs.ts";
import { SESSION_ROUTES } from "./routes/sessions.ts";
import { STORE_ROUTES } from "./routes/store.ts";

export const ROUTES = [...STORE_ROUTES, ...RUN_ROUTES, ...PAGE_ROUTES, ...SESSION_ROUTES, BACKFILL_ROUTE];

type Handler = (call: Call) => Promise<Response>;

/** A slug keeps its slashes. */
const patternOf = ({ path }: Description): string =>
  path.replace(PATH_FIELD, (_, field) => (field === "slug" ? ":slug{.+}" : `:${field}`));

function routeHandler(store: Store, route: Route): Handler {
  const readFields = fieldReader(route);
  return async (call) => {
    const result = await route.call(store, await readFields(call));
    const headers = route.headers?.(result);
    const isKnown = route.method === "GET" && headers?.etag && headers.etag === call.req.header("if-none-match");
    return isKnown ? new Response(null, { status: 304, headers }) : jsonReply(route.status ?? 200, result, headers);
  };
}

function feedHandler(store: Store, feed: Feed, streams: Streams): Handler {
  const readFields = fieldReader(feed);
  return async (call) => {
    if (call.env.incoming.method === "HEAD") return new Response(null);
    const fields = await readFields(call);
    const lastEventId = call.req.header("last-event-id");
    return streams.serve(call.env.outgoing, (signal) => feed.open(store, fields, lastEventId, signal));
  };
}

export interface AppOptions {
  readonly token: string;
  /** The folder of the built dashboard. */
  readonly assets: string;
  readonly streams: Streams;
}

export function createApp(store: Store, { token, assets, streams }: AppOptions) {
  const app = new Hono<{ Bindings: HttpBindings }>();
  const refuseWithoutToken = tokenGuard(token);
  const guarded = (route: Description, handle: Handler): void =>
    void app.on(
      route.method,
      patternOf(route),
      (call: Call) => refuseWithoutToken(call.env.incoming.headers) ?? handle(call),
    );

  for (const route of ROUTES) guarded(route, routeHandler(store, route));
  for (const feed of FEEDS) guarded(feed, feedHandler(store, feed, streams));
  for (const [path, asset] of Object.entries(ASSETS)) app.get(path, () => assetReply(assets, asset));
  app.get("/openapi.json", () => jsonReply(200, openApiDocument(ROUTES, FEEDS)));
  app.notFound(({ req }) =>
    turnAway("unknown-route", `there is no ${req.method} ${req.path}; /openapi.json lists the routes`),
  );
  app.onError(errorReply);

  return (request: Request, env: HttpBindings): Response | Promise<Response> =>
    refuseStrangers(env.incoming.headers) ?? app.fetch(request, env);
}
