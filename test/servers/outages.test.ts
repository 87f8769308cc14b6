import t from "tap";
import { refusal, runlog, until } from "../support.ts";
import { folderOn, newName, note, notesOf, OWN_SERVERS, storeAt, storeOn, upTo } from "./back-ends.ts";
import { startRelay } from "./relay.ts";

const isAppend = (bytes) => bytes.includes("x.note");

/** A store whose connections the test can break, and one on the same log that is not affected. */
async function behindRelay(t, server) {
  const [relay, name] = [await startRelay(t, server), newName()];
  const [store, direct] = [await storeOn(t, storeAt(relay, name)), await storeOn(t, storeAt(server, name))];
  await note(store, 1);
  return { relay, store, direct };
}

/** Starts the second note, and returns once the server has it and the reply is lost. */
async function loseReply({ relay, store, direct }, options) {
  relay.onRequest = (bytes) => (relay.dropsReplies ||= isAppend(bytes));
  const writing = note(store, 2, options);
  await until(async () => (await notesOf(direct)).length === 2);
  return { writing };
}

const CASES = {
  async "a write whose reply is lost counts once, though another follows it"(t, { relay, store, direct }) {
    const { writing } = await loseReply({ relay, store, direct });
    await note(direct, 3);
    relay.reset();
    t.strictSame((await writing).position, 2);
    t.strictSame(await notesOf(store), [1, 2, 3]);
  },

  async "a write that was lost on its way is decided again behind a rival's"(t, { relay, store, direct }) {
    relay.onRequest = (bytes) => (relay.dropsRequests ||= isAppend(bytes));
    const writing = note(store, 2);
    await until(() => relay.dropsRequests);
    await note(direct, 3);
    relay.reset();
    t.strictSame((await writing).position, 3);
    t.strictSame(await notesOf(store), [1, 3, 2]);
  },

  async "with no way to read back, the outcome is unknown, and the key settles it"(t, { relay, store, direct }) {
    const { writing } = await loseReply({ relay, store, direct }, { key: "k" });
    relay.close();
    t.strictSame((await refusal(writing)).code, "outcome-unknown");
    t.match(await note(direct, 2, { key: "k" }), { position: 2, replayed: true });
  },

  async "a server that falls silent is given up on, and used again when it speaks"(t, { relay, store }) {
    relay.dropsReplies = true;
    t.strictSame((await refusal(store.status())).code, "log-unreachable");
    relay.reset();
    await note(store, 2);
    t.strictSame(await notesOf(store), [1, 2]);
  },

  async "a follower that was cut off catches up"(t, { relay, store, direct }) {
    const seen = [];
    const following = (async () => {
      for await (const { data } of store.subscribe()) if (seen.push(data.n) === 3) return;
    })();
    await until(() => seen.length === 1);
    relay.dropsReplies = true;
    await note(direct, 2);
    await note(direct, 3);
    relay.reset();
    await following;
    t.strictSame(seen, [1, 2, 3]);
  },
};

async function restartInMidStream(t, server) {
  const url = storeAt(server);
  const [writer, follower, dir] = [await storeOn(t, url), await storeOn(t, url), await folderOn(url)];
  const seen = [];
  const following = (async () => {
    for await (const { data } of follower.subscribe()) if (data.n === "end" || !seen.push(data.n)) return;
  })();
  let written = 0;
  let isEnding = false;
  const stored = (n) =>
    note(writer, n, { key: `${n}` }).catch(({ code }) => t.match(code, /unreachable|unknown/) && false);
  const writing = (async () => {
    while (!isEnding) {
      await until(() => stored(written + 1));
      written++;
    }
  })();

  await until(() => seen.length >= 10);
  await server.stop();
  const { code, json } = await runlog(dir)(["doctor", "--json"]);
  t.match([code, json.checks], [1, [{ name: "journal: server", status: "FAIL", detail: /cannot reach/ }]]);
  await until(() => follower.warnings.length > 0);
  await server.start();
  const before = written;
  await until(() => written >= before + 10);
  isEnding = true;
  await writing;
  await note(writer, "end");
  await following;
  t.strictSame(seen, upTo(written));
  t.match(follower.warnings, [/waiting for the server/]);
}

// Most of the time here is spent waiting for deadlines, so the cases wait together.
t.jobs = OWN_SERVERS.length;
for (const { name, options, server: startServer } of OWN_SERVERS) {
  t.test(`outages of ${name}`, options, async (t) => {
    const server = await startServer();
    t.jobs = Object.keys(CASES).length;
    await Promise.all(
      Object.entries(CASES).map(([title, check]) => t.test(title, async (t) => check(t, await behindRelay(t, server)))),
    );
    await t.test("a restart in mid-stream loses and doubles nothing", (t) => restartInMidStream(t, server));
  });
}
