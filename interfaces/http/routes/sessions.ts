import { beatSession, changeSessionStatus, removeSession, setSession } from "../../../commands/sessions.ts";
import { listSomeSessions, sessionListing } from "../../../store/listings.ts";
import { listOf, receipt, session } from "../../results.ts";
import { commandRoute, defineRoute, type Route } from "../route.ts";

const path = "/sessions/{sessionId}";

export const SESSION_ROUTES: Route[] = [
  defineRoute({
    name: "session.list",
    method: "GET",
    path: "/sessions",
    summary: "List sessions, newest first",
    input: sessionListing,
    output: listOf(session),
    call: listSomeSessions,
  }),
  defineRoute({
    name: setSession.name,
    method: "PUT",
    path,
    summary: "Record a session, or change the fields given",
    input: setSession.input,
    output: receipt,
    call: (store, { sessionId, ...fields }) => store.sessions.set(sessionId, fields),
  }),
  commandRoute(beatSession, { path: `${path}/heartbeat`, summary: "Say that a session is alive", output: receipt }),
  commandRoute(changeSessionStatus, { path: `${path}/status`, summary: "Change a session's status", output: receipt }),
  commandRoute(removeSession, { method: "DELETE", path, summary: "Take a session off the ledger", output: receipt }),
];
