-- Shows a database of version 2 as schema_3.sql would leave it. views_3.sql follows.
CREATE TEMP VIEW reviews AS
    SELECT *, 1 AS version, '[]' AS mistakes, '[]' AS graph FROM main.reviews;
CREATE TEMP VIEW memory AS SELECT account, json FROM (
    SELECT replace(account, '@2', '') AS account, json, max(
        iif(json_valid(json), coalesce(json ->> '$.saved_at.unix_time.secs', 0), -1)
    ) AS saved_at
    FROM main.memory GROUP BY 1
);
