-- Null while a game is running.
ALTER TABLE games ADD COLUMN ended_ms INTEGER;

-- Version 1 kept no end. Estimate it from the time that the two clocks had used: each side's first
-- move is free, and a side that lost on time used all that it had.
UPDATE games SET ended_ms = started_ms + max(0, coalesce((
    SELECT 2000 * initial_seconds + 1000 * increment_seconds * (plies - 2)
        - (clocks_ms ->> '$[#-1]')
        - iif(ending = 'outoftime', 0, clocks_ms ->> '$[#-2]')
    FROM moves WHERE moves.id = games.id AND json_valid(clocks_ms)
), 0)) WHERE outcome != 'playing';

-- The lowest level at which we moved. Null for a game played at full strength.
ALTER TABLE games ADD COLUMN level INTEGER;

-- The result came without the last state of the game, which is still to be read.
ALTER TABLE games ADD COLUMN may_lack_moves INTEGER NOT NULL DEFAULT 0;

-- The last three columns are null together, if no move stands out.
CREATE TABLE reviews (
    id TEXT PRIMARY KEY NOT NULL,
    plies INTEGER NOT NULL,
    summary TEXT,
    turning_ply INTEGER,
    better_move TEXT,
    words TEXT
) STRICT;

-- Rating changes that arrived before the first save of their game.
CREATE TABLE early_rating_changes (
    id TEXT PRIMARY KEY NOT NULL,
    rating_change INTEGER NOT NULL
) STRICT;

DROP INDEX games_by_time;
DROP INDEX games_by_opponent;
DROP INDEX games_by_setup;
DROP INDEX games_playing;
DROP INDEX games_rated;

-- Each holds every column that its queries filter on, so that only the rows shown are fetched.
CREATE INDEX games_by_end ON games (ended_ms, id, outcome, we_are_white, level);
CREATE INDEX games_by_opponent ON games (
    opponent, ended_ms, id, outcome, we_are_white, initial_seconds, increment_seconds, level
);
CREATE INDEX games_by_setup
    ON games (initial_seconds, increment_seconds, we_are_white, outcome, level, ended_ms);
CREATE INDEX games_unfinished ON games (started_ms)
    WHERE outcome = 'playing' OR ending = 'unknownFinish' OR may_lack_moves;
CREATE INDEX games_rated ON games (ended_ms, started_ms, rating, rating_change)
    WHERE rated AND rating IS NOT NULL AND outcome != 'playing';

-- Entries of the opening book that were studied here or imported, as a book of version 2 has them.
CREATE TABLE book (
    line TEXT PRIMARY KEY NOT NULL,
    choices TEXT NOT NULL,
    nodes INTEGER NOT NULL,
    net INTEGER NOT NULL
) STRICT;
