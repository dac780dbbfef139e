-- Earlier versions did not record it, so their games count as outside an arena.
ALTER TABLE games ADD COLUMN in_arena INTEGER NOT NULL DEFAULT 0;

-- The latest challenges that were declined.
CREATE TABLE declines (
    at_ms INTEGER NOT NULL,
    rule TEXT NOT NULL
) STRICT;

DROP INDEX games_by_opponent;
CREATE INDEX games_by_opponent ON games (
    opponent, ended_ms, id, outcome, we_are_white, initial_seconds, increment_seconds, level,
    opponent_is_bot, opponent_rating, rating_change
);
