-- Shows a database of version 3 as schema_4.sql would leave it.
CREATE TEMP VIEW games AS SELECT *, 0 AS in_arena FROM main.games;
CREATE TEMP VIEW declines AS SELECT NULL AS at_ms, NULL AS rule WHERE false;
