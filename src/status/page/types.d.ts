// What the routes under /page/ answer. Only the type checker reads this file.

export type Outcome = "win" | "draw" | "loss" | "void" | "playing";

export interface GameInfo {
  id: string;
  url: string;
  started_ms: number;
  ended_ms: number | null;
  account: string;
  we_are_white: boolean;
  rating: number | null;
  rating_change: number | null;
  opponent: string;
  opponent_rating: number | null;
  opponent_is_bot: boolean;
  rated: boolean;
  /** Null without a clock. */
  initial_seconds: number | null;
  increment_seconds: number;
  outcome: Outcome;
  /** Lichess's status. */
  ending: string | null;
  plies: number;
  /** Null at full strength. */
  level: number | null;
  in_arena: boolean;
}

export interface StoredGame {
  info: GameInfo;
  clock: string;
  /** In plain words. */
  ending: string;
}

export interface GamePage {
  games: StoredGame[];
  skip: number;
  matching: number;
  page_size: number;
}

export interface Summary {
  /** Pairs of time and rating, oldest first. */
  ratings: [number, number][];
  /** At full strength. */
  total: Tally;
  by_level: Record<string, Tally>;
}

export interface Tally {
  wins: number;
  draws: number;
  losses: number;
}

/** Pairs are White's, then Black's. */
export interface Position {
  board: string;
  ply: number;
  last_move: string | null;
  checked_square: string | null;
  checks: [number, number];
  clocks_ms: [number | null, number | null];
  eval: string | null;
  expectation: number | null;
}

export interface MoveStats {
  ply: number;
  depth: number;
  think_ms: number;
  lag_ms: number | null;
}

export interface Replay {
  game: StoredGame;
  positions: Position[];
  moves: string[];
  stats: MoveStats[];
  /** It has no review, or an older one. */
  needs_review: boolean;
  is_being_reviewed: boolean;
  /** Null until the game has been reviewed. */
  review: Review | null;
  /** For each of the review's mistakes. */
  lines: Lines[];
  /** Null unless thrice lost at full strength. */
  why_lost: string | null;
}

/** Its first position is the one before its first move. */
export interface Line {
  positions: Position[];
  moves: string[];
}

export interface Lines {
  played: Line | null;
  better: Line | null;
}

/** One by an older thrice may have no lines, no mistakes and no graph, until it is redone. */
export interface Review {
  summary: string;
  turning_point: { ply: number; better: string } | null;
  mistakes: Mistake[];
  /** For each position. */
  graph: { eval: string | null; expectation: number }[];
}

export interface Mistake {
  /** Moves played before it. */
  ply: number;
  /** "inaccuracy", "mistake" or "blunder". */
  judgement: string;
  symbol: string;
  /** In UCI notation. */
  better: string;
  words: string;
}

export interface LiveGame {
  info: GameInfo;
  clock: string;
  position: Position;
  white_ticking: boolean | null;
  depth: number | null;
  /** In force now: "1" to "8", or "max". */
  level: string;
  lag_ms: number;
  stream_failing: boolean;
}

/** A running game whose stream has yet to give it. */
export interface JoiningGame {
  id: string;
  url: string;
  opponent: string | null;
  stream_failing: boolean;
}

export interface Arena {
  id: string;
  text: string;
  /** Null once it has begun. */
  starts_at_ms: number | null;
}

export interface Snapshot {
  account: string;
  challenge_url: string | null;
  /** Why the bot is about to exit, if that is not the operator's wish. */
  exit_reason: string | null;
  arenas: Arena[];
  joining: JoiningGame[];
  rating: number | null;
  draining: boolean;
  paused: boolean;
  idle: Idle | null;
  declines: Decline[];
  games: LiveGame[];
  /** 0 until the bot has signed in. */
  slots: number;
  slots_used: number;
  queued: number;
  bot_games_left: number;
  book_positions: number;
}

export interface Problem {
  at_ms: number;
  is_error: boolean;
  text: string;
  ongoing: boolean;
  over_at_ms: number | null;
}

export interface Idle {
  text: string;
  resting: { user: string; until_ms: number; why: string }[];
}

export interface Decline {
  at_ms: number;
  challenger: string;
  rule: string;
  values: string;
  /** What the challenger read. */
  told: string;
}

export interface Live {
  bot: Snapshot;
  connection: { state: "starting" | "up" } | { state: "down"; seconds: number };
  /** Of the snapshot. */
  age_ms: number;
  problems: Problem[];
  version: string;
}
