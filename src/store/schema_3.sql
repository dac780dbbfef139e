-- A review of an older version is made again. The other two columns are JSON.
ALTER TABLE reviews ADD COLUMN version INTEGER NOT NULL DEFAULT 1;
ALTER TABLE reviews ADD COLUMN mistakes TEXT NOT NULL DEFAULT '[]';
ALTER TABLE reviews ADD COLUMN graph TEXT NOT NULL DEFAULT '[]';

-- Remembered state that is out of use. Nothing reads it; it is kept for the operator.
CREATE TABLE set_aside_memory (
    account TEXT NOT NULL,
    json TEXT NOT NULL
) STRICT;

-- Where version 2 could not read an account's state, it kept another under the key 'ACCOUNT@2'.
-- The one that was saved last stays. SQLite takes `json` from the row that has the maximum.
CREATE TEMP TABLE latest_memory AS
    SELECT replace(account, '@2', '') AS account, json, max(
        iif(json_valid(json), coalesce(json ->> '$.saved_at.unix_time.secs', 0), -1)
    ) AS saved_at
    FROM memory GROUP BY 1;
INSERT INTO set_aside_memory
    SELECT account, json FROM memory WHERE json NOT IN (SELECT json FROM latest_memory);
DELETE FROM memory;
INSERT INTO memory SELECT account, json FROM latest_memory;
DROP TABLE latest_memory;
