import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import pg from "pg";
import t from "tap";
import { initStore } from "../../store/init.ts";
import { refusal, runlog, tempDir, tempStore, until } from "../support.ts";
import {
  needsCluster,
  newDir,
  newName,
  note,
  notesOf,
  ownCluster,
  sql,
  storeAt,
  storeOn,
  troubles,
  upTo,
} from "./back-ends.ts";

t.test("PostgreSQL", needsCluster, async (t) => {
  const cluster = await ownCluster();
  const newDatabase = async (settings = "") => {
    const name = newName();
    await sql(cluster, `create database "${name}" ${settings}`);
    return { name, url: cluster.url.replace(/postgres$/, name) };
  };

  await t.test("many first uses at once make one schema, and a read makes none", async (t) => {
    const database = await newDatabase();
    const reader = await storeOn(t, database.url);
    await sql(database, "drop schema runlog cascade");
    t.strictSame(await troubles(reader), []);
    t.strictSame(await sql(database, "select to_regnamespace('runlog') as found"), [{ found: null }]);
    await Promise.all(upTo(8).map(async (n) => note(await storeOn(t, database.url), n)));
    t.strictSame((await notesOf(reader)).sort(), upTo(8));
  });

  await t.test("a database that could not hold all text is refused", async (t) => {
    const { url } = await newDatabase("template template0 encoding 'LATIN1'");
    t.match(await refusal(initStore({ dir: newDir(), journal: url })), { code: "unsupported", message: /LATIN1/ });
  });

  await t.test("commits are synchronous even where the database's default is not", async (t) => {
    const database = await newDatabase();
    await sql(database, `alter database "${database.name}" set synchronous_commit = off`);
    const store = await storeOn(t, database.url);
    await sql(database, "alter table runlog.events add mode text default current_setting('synchronous_commit')");
    await note(store, 1);
    t.strictSame(await sql(database, "select mode from runlog.events"), [{ mode: "on" }]);
  });

  await t.test("a user with the listed rights logs in by either source of passwords", async (t) => {
    await storeOn(t, storeAt(cluster));
    await sql(
      cluster,
      `create user ann password 's3cret'; grant usage on schema runlog to ann;
      grant select, insert on runlog.events to ann`,
    );
    const rules = join(cluster.dir, "pg_hba.conf");
    writeFileSync(rules, `host all ann 127.0.0.1/32 scram-sha-256\n${readFileSync(rules, "utf8")}`);
    await sql(cluster, "select pg_reload_conf()");
    const url = storeAt(cluster).replace("postgres@", "ann@");
    await until(() =>
      sql({ url }, "select 1").then(
        () => false,
        () => true,
      ),
    );

    const [file, cli] = [join(tempDir(), "pgpass"), runlog(newDir())];
    const env = { PGPASSFILE: file, PGPASSWORD: undefined };
    for (const PGPASSWORD of [undefined, "wr0ng"]) {
      const { code, stderr } = await cli(["init", "--journal", url], { env: { ...env, PGPASSWORD } });
      t.match({ code, stderr }, { code: 1, stderr: /^(?!.*wr0ng).*give the password in PGPASSWORD/ });
    }
    t.match(await cli(["init", "--journal", url], { env: { ...env, PGPASSWORD: "s3cret" } }), { code: 0 });
    writeFileSync(file, "127.0.0.1:*:*:ann:s3cret\n", { mode: 0o600 });
    t.match(await cli(["run", "start"], { env }), { code: 0, stderr: /^$/ });
  });

  await t.test("a writer notifies while someone follows, and not otherwise", async (t) => {
    const name = newName();
    const [writer, follower] = [await storeOn(t, storeAt(cluster, name)), await storeOn(t, storeAt(cluster, name))];
    const observer = new pg.Client(cluster.url);
    await observer.connect();
    t.teardown(() => observer.end());
    let notices = 0;
    await observer.on("notification", () => notices++).query(`listen "runlog:${name}"`);
    await note(writer, 1);
    const next = follower.subscribe({ from: 2 }).next();
    await until(
      async () =>
        (await observer.query("select from pg_locks where locktype = 'advisory' and mode = 'ShareLock'")).rowCount,
    );
    t.strictSame(notices, 0);
    await note(writer, 2);
    t.strictSame((await next).value.position, 2);
    await until(() => notices === 1);
  });

  await t.test("a writer that stalls with the lock loses it", async (t) => {
    const url = storeAt(cluster);
    const [stalling, other] = [await storeOn(t, url), await storeOn(t, url)];
    await note(stalling, 1);
    await note(other, 2);
    await note(stalling, 3);
    await stalling.engine.log.turn(async (head) => {
      t.strictSame(head.position, 3);
      await note(other, 4);
    });
    await note(stalling, 5);
    t.strictSame(await notesOf(other), upTo(5));
  });

  await t.test("a changed or missing row is corruption, never a shorter history", async (t) => {
    for (const damage of [
      "update runlog.events set record = replace(record, 'note', 'nose')",
      "delete from runlog.events",
    ]) {
      const name = newName();
      const store = await storeOn(t, storeAt(cluster, name));
      for (const n of upTo(3)) await note(store, n);
      await sql(cluster, `${damage} where store = $1 and position = 2`, [name]);
      const { code, details } = await refusal(notesOf(store));
      t.strictSame([code, details.position], ["corrupt", 2]);
      t.match((await troubles(store))[0], { name: "journal: integrity", status: "FAIL", fix: /--as-is/ });
    }
  });

  await t.test("nothing is built on a history that the server no longer has", async (t) => {
    const name = newName();
    const store = await storeOn(t, storeAt(cluster, name));
    for (const n of upTo(2)) await note(store, n);
    await sql(cluster, "delete from runlog.events where store = $1 and position = 2", [name]);
    const newcomer = await storeOn(t, storeAt(cluster, name));
    await note(newcomer, 3);
    t.strictSame((await refusal(note(store, 4))).code, "events-lost");
    t.strictSame(await notesOf(newcomer), [1, 3]);
  });

  await t.test("the doctor warns of a server that does not sync", async (t) => {
    const { dir } = await initStore({ dir: newDir(), journal: storeAt(cluster) });
    await cluster.stop();
    await cluster.start("-c fsync=off");
    t.match(await troubles(await tempStore(t, { dir })), [
      { name: "journal: server", status: "WARN", detail: /fsync/ },
    ]);
  });
});
