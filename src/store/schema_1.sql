CREATE TABLE games (
    id TEXT PRIMARY KEY NOT NULL,
    url TEXT NOT NULL,
    started_ms INTEGER NOT NULL,
    account TEXT NOT NULL,
    we_are_white INTEGER NOT NULL,
    rating INTEGER,
    rating_change INTEGER,
    opponent TEXT NOT NULL COLLATE NOCASE,
    opponent_rating INTEGER,
    opponent_is_bot INTEGER NOT NULL,
    rated INTEGER NOT NULL,
    initial_seconds INTEGER,
    increment_seconds INTEGER NOT NULL,
    outcome TEXT NOT NULL,
    ending TEXT NOT NULL,
    plies INTEGER NOT NULL
) STRICT;

-- Apart from `games`, so that listing and scoring never read the bulk.
CREATE TABLE moves (
    id TEXT PRIMARY KEY NOT NULL REFERENCES games ON DELETE CASCADE,
    initial_fen TEXT,
    moves TEXT NOT NULL,
    clocks_ms TEXT NOT NULL,
    stats TEXT NOT NULL
) STRICT;

CREATE TABLE memory (
    account TEXT PRIMARY KEY NOT NULL,
    json TEXT NOT NULL
) STRICT;

CREATE INDEX games_by_time ON games (started_ms);
CREATE INDEX games_by_opponent ON games (opponent, outcome);
CREATE INDEX games_by_setup ON games (initial_seconds, increment_seconds, we_are_white, outcome);
CREATE INDEX games_playing ON games (started_ms) WHERE outcome = 'playing';
CREATE INDEX games_rated ON games (started_ms, rating, rating_change)
    WHERE rated AND rating IS NOT NULL AND outcome != 'playing';
