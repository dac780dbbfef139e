-- Shows a database of version 1 with the current columns. Its games seem to end when they start.
CREATE TEMP VIEW games AS
    SELECT *, started_ms AS ended_ms, NULL AS level, 0 AS may_lack_moves, 0 AS in_arena
    FROM main.games;
CREATE TEMP VIEW declines AS SELECT NULL AS at_ms, NULL AS rule WHERE false;
CREATE TEMP VIEW reviews AS SELECT NULL AS id, NULL AS plies, NULL AS version WHERE false;
CREATE TEMP VIEW book AS SELECT NULL AS line WHERE false;
