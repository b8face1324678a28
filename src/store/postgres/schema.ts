/** The first halves of this store's advisory lock keys. An owner's lock has a one-part key, so it cannot collide. */
export const locks = {
  schema: 0x616d7801,
  lines: 0x616d7802,
  blobs: 0x616d7803,
  deaths: 0x616d7804,
  launch: 0x616d7805,
  counts: 0x616d7810,
  notices: 0x616d7811,
};

/** The SQLSTATE with which a function says that it lacks the blob named in the message. */
export const missingBlobCode = "AX001";

/** Every text column that holds a caller's string holds it as JSON. */
const format1 = `
  CREATE TABLE archmax.sessions (
    key bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    id text COLLATE "C" NOT NULL UNIQUE,
    workflow text COLLATE "C" NOT NULL,
    status text COLLATE "C" NOT NULL,
    principal text COLLATE "C",
    parent text COLLATE "C",
    created float8 NOT NULL,
    updated float8 NOT NULL,
    wake float8,
    inboxes text[] COLLATE "C",
    head text NOT NULL
  );
  CREATE INDEX ON archmax.sessions (created, key);
  CREATE INDEX ON archmax.sessions (status, updated, key);
  CREATE INDEX ON archmax.sessions (workflow, created, key);
  CREATE INDEX ON archmax.sessions (principal, created, key) WHERE principal IS NOT NULL;
  CREATE INDEX ON archmax.sessions (parent, created, key) WHERE parent IS NOT NULL;
  CREATE INDEX ON archmax.sessions (wake, key) WHERE wake IS NOT NULL;
  CREATE INDEX ON archmax.sessions (updated, key) WHERE inboxes IS NOT NULL;
  CREATE INDEX ON archmax.sessions USING gin (inboxes) WHERE inboxes IS NOT NULL;

  -- One row a commit. The length is the session's after it, and the writer is the ticket's owner XOR its serial.
  CREATE TABLE archmax.log (session bigint, writer bigint, length int, records text NOT NULL, PRIMARY KEY (session, length));

  CREATE TABLE archmax.blobs (hash text COLLATE "C" PRIMARY KEY, bytes bytea NOT NULL);
  -- The referrer is a session's key, or a firing's number negated.
  CREATE TABLE archmax.blob_references (referrer bigint, hash text COLLATE "C", PRIMARY KEY (referrer, hash));
  CREATE INDEX ON archmax.blob_references (hash, referrer);

  CREATE TABLE archmax.firings (
    number bigint GENERATED ALWAYS AS IDENTITY,
    id text COLLATE "C" NOT NULL UNIQUE,
    session text COLLATE "C" NOT NULL,
    body text NOT NULL,
    PRIMARY KEY (session, number)
  );

  -- Owner and serial together are never used twice, which makes them the fence.
  CREATE TABLE archmax.tickets (
    owner bigint,
    serial bigint,
    place bigint GENERATED ALWAYS AS IDENTITY,
    newest_firing bigint,
    cancels int NOT NULL DEFAULT 0,
    granted boolean NOT NULL DEFAULT false,
    session text COLLATE "C" NOT NULL,
    PRIMARY KEY (owner, serial)
  );
  CREATE INDEX ON archmax.tickets USING hash (session);
  -- One row for each holder that died, until the session makes progress.
  CREATE TABLE archmax.deaths (session text COLLATE "C" NOT NULL);
  CREATE INDEX ON archmax.deaths USING hash (session);

  CREATE TABLE archmax.named_values (space text COLLATE "C", key text COLLATE "C", value text NOT NULL, PRIMARY KEY (space, key));
`;

const format2 = `
  ALTER TABLE archmax.sessions ADD attention text, ADD search text COLLATE "C";
  CREATE INDEX ON archmax.sessions (created, key) WHERE attention IS NOT NULL;
  CREATE INDEX ON archmax.sessions (created, key) WHERE search IS NULL;
  CREATE TABLE archmax.words (word text COLLATE "C", session bigint, PRIMARY KEY (word, session));

  CREATE FUNCTION archmax.index_words() RETURNS trigger LANGUAGE plpgsql AS $$
  DECLARE _old text[] := regexp_split_to_array(OLD.search, '[ |]+'); _new text[] := regexp_split_to_array(NEW.search, '[ |]+');
  BEGIN
    DELETE FROM archmax.words
    WHERE session = OLD.key AND word = ANY (ARRAY(SELECT unnest(_old) EXCEPT SELECT unnest(_new)));
    INSERT INTO archmax.words
    SELECT word, NEW.key FROM (SELECT unnest(_new) EXCEPT SELECT unnest(_old)) added (word) WHERE word <> '';
    RETURN NULL;
  END $$;
  CREATE TRIGGER new_words AFTER INSERT OR DELETE ON archmax.sessions FOR EACH ROW EXECUTE FUNCTION archmax.index_words();
  CREATE TRIGGER changed_words AFTER UPDATE ON archmax.sessions
    FOR EACH ROW WHEN (NEW.search IS DISTINCT FROM OLD.search) EXECUTE FUNCTION archmax.index_words();

  ALTER TABLE archmax.tickets ADD canceller text;

  -- The total is the counter's up to and including this row, in the order of the key.
  CREATE TABLE archmax.counts (
    counter text COLLATE "C",
    at float8,
    call text COLLATE "C",
    amount numeric NOT NULL,
    total numeric NOT NULL,
    PRIMARY KEY (counter, at, call)
  );
  CREATE INDEX ON archmax.counts (call);

  CREATE TABLE archmax.notices (
    number bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    id text COLLATE "C" NOT NULL,
    receiver text COLLATE "C" NOT NULL,
    session text COLLATE "C" NOT NULL,
    body text NOT NULL,
    created float8 NOT NULL,
    due float8,
    UNIQUE (id, receiver)
  );
  CREATE INDEX ON archmax.notices USING hash (session);
  CREATE INDEX ON archmax.notices (receiver, due) WHERE due IS NOT NULL;

  CREATE TABLE archmax.figures (
    span text COLLATE "C",
    start float8,
    workflow text COLLATE "C",
    name text COLLATE "C",
    label text COLLATE "C",
    value float8 NOT NULL,
    PRIMARY KEY (span, start, workflow, name, label)
  );
  ALTER TABLE archmax.sessions ADD parked float8;
  ALTER TABLE archmax.firings ADD workflow text COLLATE "C", ADD sender text COLLATE "C";
  -- A body may hold text that PostgreSQL's JSON refuses.
  UPDATE archmax.firings SET workflow = substring(body FROM '"workflow":("[^"]*")');
  CREATE INDEX ON archmax.firings (sender);
  DROP FUNCTION IF EXISTS archmax.enqueue(text, text, text, text[], bytea[]);
`;

/** A blob's lock is shared by those who refer to it, and taken alone by whoever may delete it. */
const blobFunctions = `
  CREATE OR REPLACE FUNCTION archmax.refer(_referrer bigint, _hashes text[], _bytes bytea[]) RETURNS void LANGUAGE plpgsql AS $$
  DECLARE _missing text;
  BEGIN
    PERFORM pg_advisory_xact_lock_shared(${locks.blobs}, bucket) FROM archmax.buckets(_hashes) bucket;
    INSERT INTO archmax.blobs
      SELECT * FROM unnest(_hashes, _bytes) given (hash, bytes)
      WHERE bytes IS NOT NULL AND NOT EXISTS (SELECT FROM archmax.blobs WHERE hash = given.hash)
      ORDER BY hash ON CONFLICT DO NOTHING;
    SELECT given INTO _missing FROM unnest(_hashes) given WHERE NOT EXISTS (SELECT FROM archmax.blobs WHERE hash = given);
    IF FOUND THEN RAISE EXCEPTION USING ERRCODE = '${missingBlobCode}', MESSAGE = _missing; END IF;
    INSERT INTO archmax.blob_references SELECT _referrer, unnest(_hashes) ON CONFLICT DO NOTHING;
  END $$;

  -- Deletes the referrers' blobs that nothing else refers to. Those that the heir keeps need no lock.
  CREATE OR REPLACE FUNCTION archmax.drop_blobs(_referrers bigint[], _heir bigint) RETURNS void LANGUAGE plpgsql AS $$
  DECLARE _hashes text[];
  BEGIN
    WITH dropped AS (DELETE FROM archmax.blob_references WHERE referrer = ANY (_referrers) RETURNING hash)
    SELECT array_agg(hash) INTO _hashes FROM dropped
    WHERE NOT EXISTS (SELECT FROM archmax.blob_references WHERE referrer = _heir AND hash = dropped.hash);
    IF _hashes IS NULL THEN RETURN; END IF;
    PERFORM pg_advisory_xact_lock(${locks.blobs}, bucket) FROM archmax.buckets(_hashes) bucket;
    DELETE FROM archmax.blobs
    WHERE hash = ANY (_hashes) AND NOT EXISTS (SELECT FROM archmax.blob_references WHERE hash = blobs.hash);
  END $$;
`;

const lineFunctions = `
  -- The locks to take for some names: few, and in one order for everyone.
  CREATE OR REPLACE FUNCTION archmax.buckets(_names text[]) RETURNS SETOF int LANGUAGE sql IMMUTABLE AS $$
    SELECT DISTINCT hashtext(name) & 255 FROM unnest(_names) name ORDER BY 1
  $$;

  -- A restart of the server drops every owner's lock, so they all have a moment to take theirs again.
  CREATE OR REPLACE FUNCTION archmax.is_alive(_owner bigint) RETURNS boolean LANGUAGE sql AS $$
    SELECT NOT pg_try_advisory_xact_lock_shared(_owner) OR now() < pg_postmaster_start_time() + interval '3 seconds'
  $$;

  -- Takes dead owners' tickets out of every line, and counts a death for each session that one of them held.
  CREATE OR REPLACE FUNCTION archmax.evict(_owners bigint[]) RETURNS void LANGUAGE sql AS $$
    WITH evicted AS (DELETE FROM archmax.tickets WHERE owner = ANY (_owners) RETURNING session, granted)
    INSERT INTO archmax.deaths SELECT session FROM evicted WHERE granted
  $$;

  CREATE OR REPLACE FUNCTION archmax.leave(_owner bigint, _serials bigint[]) RETURNS void LANGUAGE plpgsql AS $$
  BEGIN
    DELETE FROM archmax.tickets WHERE owner = _owner AND serial = ANY (_serials);
  END $$;

  -- Lines up the tickets that are not in line, and grants those of the owner's that are first in these lines.
  -- It does not wait for the disk: a crash that undoes it makes the holder's first append fail at the fence.
  CREATE OR REPLACE FUNCTION archmax.serve(_owner bigint, _leaving bigint[], _serials bigint[], _sessions text[])
  RETURNS TABLE (serial bigint, cancels int, deaths int, head text, length int, queued json) LANGUAGE plpgsql AS $$
  #variable_conflict use_column
  DECLARE _session text; _serial bigint; _front archmax.tickets;
  BEGIN
    SET LOCAL synchronous_commit = off;
    PERFORM pg_advisory_xact_lock(${locks.lines}, bucket) FROM archmax.buckets(_sessions) bucket;
    IF cardinality(_leaving) > 0 THEN PERFORM archmax.leave(_owner, _leaving); END IF;
    FOR _serial, _session IN SELECT * FROM unnest(_serials, _sessions) LOOP
      INSERT INTO archmax.tickets (owner, serial, session, newest_firing)
      VALUES (_owner, _serial, _session, (SELECT max(number) FROM archmax.firings WHERE session = _session))
      ON CONFLICT DO NOTHING;
    END LOOP;
    FOR _session IN SELECT DISTINCT unnest(_sessions) LOOP
      LOOP
        SELECT * INTO _front FROM archmax.tickets WHERE session = _session ORDER BY place LIMIT 1;
        EXIT WHEN NOT FOUND OR _front.owner = _owner OR archmax.is_alive(_front.owner);
        PERFORM archmax.evict(ARRAY[_front.owner]);
      END LOOP;
      UPDATE archmax.tickets SET granted = true WHERE owner = _owner AND owner = _front.owner AND serial = _front.serial;
      CONTINUE WHEN NOT FOUND;
      RETURN QUERY SELECT
        _front.serial,
        _front.cancels,
        (SELECT count(*)::int FROM archmax.deaths WHERE session = _session),
        head,
        coalesce((SELECT max(length) FROM archmax.log WHERE session = key), 0),
        (SELECT json_agg(ARRAY[id, body] ORDER BY number) FROM archmax.firings
         WHERE session = _session AND number <= _front.newest_firing)
      FROM (SELECT) one LEFT JOIN archmax.sessions ON id = _session;
    END LOOP;
  END $$;
`;

/** Each row of `counts` holds its counter's running total, so a window's sum is two look-ups. */
const countFunctions = `
  CREATE OR REPLACE FUNCTION archmax.total_before(_counter text, _at float8, _call text)
  RETURNS numeric LANGUAGE plpgsql AS $$
  BEGIN
    RETURN coalesce((SELECT total FROM archmax.counts WHERE counter = _counter AND (at, call) < (_at, _call)
      ORDER BY at DESC, call DESC LIMIT 1), 0);
  END $$;

  -- The index of the first ceiling that the tally would pass. '~' comes after the name of every call.
  CREATE OR REPLACE FUNCTION archmax.exceeded_by(_tally json) RETURNS int LANGUAGE plpgsql AS $$
  BEGIN
    IF EXISTS (SELECT FROM archmax.counts WHERE call = _tally->>'call') THEN RETURN NULL; END IF;
    RETURN (
      SELECT min(place) - 1 FROM json_array_elements(_tally->'ceilings') WITH ORDINALITY given (ceiling, place)
      WHERE (ceiling->>'most')::numeric < (ceiling->>'amount')::numeric + (
        SELECT sum(archmax.total_before(name, 'Infinity', '') -
          CASE WHEN ceiling->'since' IS NULL THEN 0 ELSE archmax.total_before(name, (ceiling->>'since')::float8, '~') END)
        FROM json_array_elements_text(ceiling->'counters') name));
  END $$;

  -- Gives calls back, and then counts the tally under all of its ceilings, or answers with the one that it would pass.
  CREATE OR REPLACE FUNCTION archmax.count_calls(_back text[], _tally json) RETURNS int LANGUAGE plpgsql AS $$
  DECLARE _row archmax.counts; _exceeded int;
  BEGIN
    PERFORM pg_advisory_xact_lock(${locks.counts}, bucket) FROM archmax.buckets(array(
      SELECT counter FROM archmax.counts WHERE call = ANY (_back)
      UNION SELECT json_array_elements_text(ceiling->'counters') FROM json_array_elements(_tally->'ceilings') ceiling)) bucket;
    FOR _row IN DELETE FROM archmax.counts WHERE call = ANY (_back) RETURNING * LOOP
      UPDATE archmax.counts SET total = total - _row.amount WHERE counter = _row.counter AND (at, call) > (_row.at, _row.call);
    END LOOP;
    _exceeded := archmax.exceeded_by(_tally);
    IF _exceeded IS NOT NULL OR EXISTS (SELECT FROM archmax.counts WHERE call = _tally->>'call') THEN RETURN _exceeded; END IF;
    FOR _row IN SELECT DISTINCT ceiling->>'counter', (_tally->>'at')::float8, _tally->>'call', (ceiling->>'amount')::numeric, 0
      FROM json_array_elements(_tally->'ceilings') ceiling
    LOOP
      _row.total := archmax.total_before(_row.counter, _row.at, _row.call) + _row.amount;
      INSERT INTO archmax.counts SELECT _row.*;
      UPDATE archmax.counts SET total = total + _row.amount WHERE counter = _row.counter AND (at, call) > (_row.at, _row.call);
    END LOOP;
    RETURN NULL;
  END $$;
`;

/** Only the oldest notice of a session for a receiver has a `due`. The lock keeps an addition from missing a removal. */
const noticeFunctions = `
  CREATE OR REPLACE FUNCTION archmax.add_notices(_session text, _ids text[], _receivers text[], _bodies text[], _times float8[])
  RETURNS void LANGUAGE plpgsql AS $$
  BEGIN
    PERFORM pg_advisory_xact_lock(${locks.notices}, hashtext(_session));
    FOR _index IN 1..cardinality(_ids) LOOP
      INSERT INTO archmax.notices VALUES (DEFAULT, _ids[_index], _receivers[_index], _session, _bodies[_index], _times[_index],
        CASE WHEN NOT EXISTS (SELECT FROM archmax.notices WHERE session = _session AND receiver = _receivers[_index])
          THEN _times[_index] END)
      ON CONFLICT DO NOTHING;
    END LOOP;
  END $$;

  CREATE OR REPLACE FUNCTION archmax.remove_notice(_number bigint) RETURNS void LANGUAGE plpgsql AS $$
  DECLARE _gone archmax.notices;
  BEGIN
    PERFORM pg_advisory_xact_lock(${locks.notices}, hashtext(session)) FROM archmax.notices WHERE number = _number;
    DELETE FROM archmax.notices WHERE number = _number RETURNING * INTO _gone;
    UPDATE archmax.notices SET due = created WHERE number = (
      SELECT number FROM archmax.notices WHERE session = _gone.session AND receiver = _gone.receiver ORDER BY number + 0 LIMIT 1);
  END $$;
`;

/** `append` and `erase` give false at the fence. Sent again after a broken connection, they do nothing twice. */
const writeFunctions = `
  CREATE OR REPLACE FUNCTION archmax.append(
    _owner bigint, _serial bigint, _session text, _length int, _records text, _head json,
    _hashes text[], _bytes bytea[], _dequeue text, _release boolean
  ) RETURNS boolean LANGUAGE plpgsql AS $$
  DECLARE _key bigint; _row archmax.sessions; _firing bigint;
  BEGIN
    PERFORM FROM archmax.tickets WHERE owner = _owner AND serial = _serial AND granted FOR NO KEY UPDATE;
    IF NOT FOUND THEN
      RETURN _records IS NOT NULL AND EXISTS (SELECT FROM archmax.sessions JOIN archmax.log ON session = key
        WHERE id = _session AND length = _length AND writer = _owner # _serial);
    END IF;
    IF _head IS NULL THEN
      SELECT key INTO _key FROM archmax.sessions WHERE id = _session;
    ELSE
      _row := json_populate_record(_row, _head);
      UPDATE archmax.sessions SET (workflow, status, principal, parent, created, updated, wake, inboxes, head, attention, search, parked) =
        (_row.workflow, _row.status, _row.principal, _row.parent, _row.created, _row.updated, _row.wake, _row.inboxes, _row.head,
         _row.attention, _row.search, _row.parked)
      WHERE id = _session RETURNING key INTO _key;
      IF NOT FOUND THEN
        INSERT INTO archmax.sessions VALUES (DEFAULT, _session,
          _row.workflow, _row.status, _row.principal, _row.parent, _row.created, _row.updated, _row.wake, _row.inboxes, _row.head,
         _row.attention, _row.search, _row.parked)
        RETURNING key INTO _key;
      END IF;
    END IF;
    IF _records IS NOT NULL THEN
      INSERT INTO archmax.log VALUES (_key, _owner # _serial, _length, _records) ON CONFLICT DO NOTHING;
    END IF;
    IF cardinality(_hashes) > 0 THEN PERFORM archmax.refer(_key, _hashes, _bytes); END IF;
    IF _dequeue IS NOT NULL THEN
      DELETE FROM archmax.firings WHERE id = _dequeue AND session = _session RETURNING number INTO _firing;
      PERFORM archmax.drop_blobs(ARRAY[-_firing], _key);
    END IF;
    IF _release THEN PERFORM archmax.leave(_owner, ARRAY[_serial]); END IF;
    RETURN true;
  END $$;

  CREATE OR REPLACE FUNCTION archmax.erase(_owner bigint, _serial bigint, _session text) RETURNS boolean LANGUAGE plpgsql AS $$
  DECLARE _key bigint; _referrers bigint[]; _newest bigint;
  BEGIN
    SELECT newest_firing INTO _newest FROM archmax.tickets
    WHERE owner = _owner AND serial = _serial AND granted FOR NO KEY UPDATE;
    IF NOT FOUND THEN RETURN false; END IF;
    DELETE FROM archmax.sessions WHERE id = _session RETURNING key INTO _key;
    DELETE FROM archmax.log WHERE session = _key;
    DELETE FROM archmax.notices WHERE session = _session;
    DELETE FROM archmax.deaths WHERE session = _session;
    WITH gone AS (DELETE FROM archmax.firings WHERE session = _session AND number <= _newest RETURNING number)
    SELECT array_agg(-number) INTO _referrers FROM gone;
    PERFORM archmax.drop_blobs(_referrers || _key, NULL);
    RETURN true;
  END $$;

  CREATE OR REPLACE FUNCTION archmax.enqueue(
    _id text, _session text, _body text, _hashes text[], _bytes bytea[], _workflow text DEFAULT NULL, _sender text DEFAULT NULL
  ) RETURNS void LANGUAGE plpgsql AS $$
  DECLARE _number bigint;
  BEGIN
    INSERT INTO archmax.firings VALUES (DEFAULT, _id, _session, _body, _workflow, _sender)
    ON CONFLICT DO NOTHING RETURNING number INTO _number;
    IF FOUND AND cardinality(_hashes) > 0 THEN PERFORM archmax.refer(-_number, _hashes, _bytes); END IF;
  END $$;
`;

/**
 * Every write is one call of a function, so a step costs one round trip, and a process that freezes is never in the
 * middle of a transaction. The last release's processes go on calling them during an upgrade.
 */
const functions = lineFunctions + blobFunctions + writeFunctions + countFunctions + noticeFunctions;

/** What brings the store to each format in turn. The newest step replaces the functions. */
export const storeMigrations: readonly string[] = [format1, format2 + functions];
