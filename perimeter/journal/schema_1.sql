CREATE TABLE patients (
    id TEXT PRIMARY KEY,
    search TEXT NOT NULL,  -- ID and name without case or accents
    touched INTEGER NOT NULL,  -- a counter, so that "most recent" survives a change of the clock
    record TEXT NOT NULL
);
CREATE INDEX patients_by_touched ON patients (touched);

-- What lists need, or can change after a test, has a column; `record` holds the rest.
CREATE TABLE tests (
    id TEXT PRIMARY KEY,
    patient TEXT NOT NULL REFERENCES patients,
    eye TEXT NOT NULL,
    status TEXT NOT NULL,
    simulated INTEGER NOT NULL,
    withdrawn INTEGER NOT NULL,
    day TEXT,
    age_years REAL,
    pattern TEXT NOT NULL,
    strategy TEXT NOT NULL,
    started_at TEXT,
    note TEXT NOT NULL,
    fingerprint TEXT UNIQUE,  -- of an imported test, so that importing twice adds nothing
    record TEXT NOT NULL
);
CREATE INDEX tests_by_patient ON tests (patient, eye);
CREATE INDEX tests_by_status ON tests (status);

-- All that replaying a live test takes, besides its trials.
CREATE TABLE plans (test TEXT PRIMARY KEY REFERENCES tests, record TEXT NOT NULL);

CREATE TABLE trials (
    test TEXT NOT NULL REFERENCES tests,
    number INTEGER NOT NULL,
    record TEXT NOT NULL,
    PRIMARY KEY (test, number)
) WITHOUT ROWID;

CREATE TABLE events (test TEXT NOT NULL REFERENCES tests, at TEXT NOT NULL, kind TEXT NOT NULL, detail TEXT NOT NULL);
CREATE INDEX events_by_test ON events (test);

CREATE TABLE attachments (test TEXT NOT NULL REFERENCES tests, name TEXT NOT NULL, content BLOB NOT NULL);
CREATE INDEX attachments_by_test ON attachments (test);

-- Small JSON values under a topic: last choices, a clinician's baseline, the queue for the PACS.
CREATE TABLE notebook (topic TEXT NOT NULL, key TEXT NOT NULL, value TEXT NOT NULL, PRIMARY KEY (topic, key));
