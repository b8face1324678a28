/** "amax" in ASCII. Tells a session store from any other SQLite database. */
export const applicationId = 0x616d6178;

/**
 * Every TEXT column that holds a caller's string holds it as JSON, because SQLite's text is UTF-8, which has no room
 * for half a character. A commit costs by the pages that it touches, so the tables that each step writes have no index.
 */
const format1 = `
  PRAGMA application_id = ${applicationId};

  CREATE TABLE sessions (
    key INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    workflow TEXT NOT NULL,
    status TEXT NOT NULL,
    principal TEXT,
    parent TEXT,
    created INTEGER NOT NULL,
    updated INTEGER NOT NULL,
    wake INTEGER,
    -- The log's length when the head was written. It shows when damage has taken the end off a log.
    least_length INTEGER NOT NULL,
    head TEXT NOT NULL
  );
  -- The columns after the key let a search pass over a session without fetching its row.
  CREATE INDEX sessions_by_created ON sessions (status, created, key, workflow, principal, parent);
  CREATE INDEX sessions_by_updated ON sessions (status, updated, key, workflow, principal, parent);
  CREATE INDEX sessions_by_workflow ON sessions (workflow, created);
  CREATE INDEX sessions_by_principal ON sessions (principal, created, key, workflow) WHERE principal IS NOT NULL;
  CREATE INDEX sessions_by_parent ON sessions (parent, created) WHERE parent IS NOT NULL;
  CREATE INDEX sessions_by_wake ON sessions (wake) WHERE wake IS NOT NULL;

  CREATE TABLE inboxes (
    key INTEGER NOT NULL,
    inbox TEXT NOT NULL,
    workflow TEXT NOT NULL,
    created INTEGER NOT NULL,
    updated INTEGER NOT NULL,
    PRIMARY KEY (key, inbox)
  ) WITHOUT ROWID;
  CREATE INDEX inboxes_by_created ON inboxes (inbox, created, key, workflow);
  CREATE INDEX inboxes_by_updated ON inboxes (inbox, updated, key, workflow);

  -- One row a commit. The address is (session key << 32) | the session's length after the commit.
  CREATE TABLE log (address INTEGER PRIMARY KEY, checksum INTEGER NOT NULL, records TEXT NOT NULL);

  CREATE TABLE blobs (key INTEGER PRIMARY KEY, hash TEXT NOT NULL UNIQUE, checksum INTEGER NOT NULL, bytes BLOB NOT NULL);
  -- The referrer is a session's key, or a firing's number negated.
  CREATE TABLE blob_references (referrer INTEGER, blob INTEGER, PRIMARY KEY (referrer, blob)) WITHOUT ROWID;
  CREATE INDEX blob_references_by_blob ON blob_references (blob);

  CREATE TABLE firings (
    number INTEGER PRIMARY KEY AUTOINCREMENT,
    id TEXT NOT NULL UNIQUE,
    session TEXT NOT NULL,
    body TEXT NOT NULL
  );
  CREATE INDEX firings_by_session ON firings (session);

  -- Owner and serial together are never used twice, which makes them the fence.
  CREATE TABLE tickets (
    session TEXT,
    place INTEGER,
    owner TEXT NOT NULL,
    serial INTEGER NOT NULL,
    cancels INTEGER NOT NULL DEFAULT 0,
    PRIMARY KEY (session, place)
  ) WITHOUT ROWID;

  CREATE TABLE named_values (space TEXT, key TEXT, value TEXT NOT NULL, PRIMARY KEY (space, key)) WITHOUT ROWID;
`;

const format2 = `
  ALTER TABLE sessions ADD attention TEXT;
  ALTER TABLE sessions ADD search TEXT;
  CREATE INDEX sessions_by_attention ON sessions (created) WHERE attention IS NOT NULL;
  CREATE INDEX sessions_by_unindexed ON sessions (created) WHERE search IS NULL;
  CREATE TABLE words (word TEXT, key INTEGER, PRIMARY KEY (word, key)) WITHOUT ROWID;

  ALTER TABLE tickets ADD canceller TEXT;
  ALTER TABLE tickets ADD granted INTEGER NOT NULL DEFAULT 0;
  CREATE TABLE deaths (session TEXT PRIMARY KEY, count INTEGER NOT NULL) WITHOUT ROWID;

  -- The total is the counter's up to and including this row, in the order of the key.
  CREATE TABLE counts (
    counter TEXT,
    at INTEGER,
    call TEXT,
    amount TEXT NOT NULL,
    total TEXT NOT NULL,
    PRIMARY KEY (counter, at, call)
  ) WITHOUT ROWID;
  CREATE INDEX counts_by_call ON counts (call);

  CREATE TABLE notices (
    number INTEGER PRIMARY KEY AUTOINCREMENT,
    id TEXT NOT NULL,
    receiver TEXT NOT NULL,
    session TEXT NOT NULL,
    body TEXT NOT NULL,
    created INTEGER NOT NULL,
    due INTEGER
  );
  CREATE INDEX notices_by_session ON notices (session, receiver);
  CREATE INDEX notices_by_due ON notices (receiver, due) WHERE due IS NOT NULL;

  CREATE TABLE figures (
    span TEXT,
    start INTEGER,
    workflow TEXT,
    name TEXT,
    label TEXT,
    value REAL NOT NULL,
    PRIMARY KEY (span, start, workflow, name, label)
  ) WITHOUT ROWID;
  ALTER TABLE inboxes ADD parked INTEGER;
  UPDATE inboxes SET parked = updated;
  CREATE INDEX inboxes_by_parked ON inboxes (workflow, parked) WHERE inbox = 'all';
  ALTER TABLE firings ADD workflow TEXT;
  ALTER TABLE firings ADD sender TEXT;
  UPDATE firings SET workflow = body -> 'workflow', sender = body -> 'principal' WHERE json_valid(body);
  CREATE INDEX firings_by_sender ON firings (sender, workflow);
`;

/** What brings the store to each format in turn. A step that has been released is never changed. */
export const migrations: readonly string[] = [format1, format2];
