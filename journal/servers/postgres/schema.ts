import { READ_BYTES } from "../server.ts";

/** The first keys of our advisory locks. The second is a hash of the store's name. */
const SCHEMA_LOCK = 0x72756e00;
const WRITER_LOCK = SCHEMA_LOCK + 1;
const LISTENER_LOCK = SCHEMA_LOCK + 2;

/** A writer that stalls for this long with the lock loses its connection, and so the lock. */
const STALL_MS = 2000;

export const SET_UP_SESSION = `
  select current_setting('server_encoding') as encoding,
    set_config('default_transaction_isolation', 'read committed', false),
    set_config('synchronous_commit', coalesce(nullif(current_setting('synchronous_commit'), 'off'), 'on'), false)`;

export const LOCK_SCHEMA = `select pg_advisory_lock(${SCHEMA_LOCK}, 0)`;

export const FIND_SCHEMA = `select to_regnamespace('runlog') as schema, to_regclass('runlog.events') as events`;

// A record is text, since jsonb would respell it and refuses an escaped NUL.
// NOTIFY makes the commits of a whole server take turns, so it is sent only while someone listens.
export const CREATE_TABLE = `
  create table runlog.events (
    store text collate "C" not null,
    position bigint not null,
    link text not null,
    is_copy boolean not null,
    record text not null,
    primary key (store, position)
  );

  create or replace function runlog.append(
    name text, expected bigint, expected_link text, links text, records text, are_copies boolean
  ) returns boolean language plpgsql as $$
  declare
    last_position bigint;
    last_link text;
  begin
    perform pg_advisory_xact_lock(${WRITER_LOCK}, hashtext(name));
    select e.position, e.link into last_position, last_link
      from runlog.events e where e.store = name order by e.position desc limit 1;
    if coalesce(last_position, 0) <> expected or last_link <> expected_link then
      return false;
    end if;
    insert into runlog.events
      select name, expected + added.n, added.link, are_copies, added.record
      from unnest(string_to_array(links, ' '), string_to_array(records, chr(10)))
        with ordinality as added (link, record, n);
    if not pg_try_advisory_xact_lock(${LISTENER_LOCK}, hashtext(name)) then
      perform pg_notify('runlog:' || name, '');
    end if;
    return true;
  end $$`;

export const APPEND = "select runlog.append($1, $2, $3, $4, $5, $6) as is_stored";

export const LINES = `
  select string_agg(record, chr(10) order by position) as text, max(position) as through
  from (
    select position, record,
      sum(octet_length(record)) over (order by position rows unbounded preceding) - octet_length(record) as before
    from runlog.events where store = $1 and position between $2 and $3
  ) as sized
  where before < ${READ_BYTES}`;

// These take the store's name as text, to share one round trip. An address allows no quote in a name.

export const lastOf = (store: string): string =>
  `select position, is_copy, record from runlog.events where store = '${store}' order by position desc limit 1`;

export const lockAndLastOf = (store: string): string => `
  begin;
  set local idle_in_transaction_session_timeout = ${STALL_MS};
  select pg_advisory_xact_lock(${WRITER_LOCK}, hashtext('${store}'));
  ${lastOf(store)}`;

/** The lock waits for any append that has just decided not to notify. */
export const listenTo = (store: string): string =>
  `listen "runlog:${store}"; select pg_advisory_lock_shared(${LISTENER_LOCK}, hashtext('${store}'))`;
