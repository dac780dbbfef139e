// What the routes under /play/ take and answer. Only the type checker reads this file.
import type { Position } from "../page/types.js";

export interface Clock {
  minutes: number;
  /** In seconds. */
  increment: number;
}

export interface NewGame {
  /** "1" to "8", "auto" or "max". */
  level: string;
  /** "white", "black" or "random". */
  color: string;
  clock: Clock | null;
  /** The moves that lead to a position to try again from, in UCI notation. */
  retry_after?: string;
}

export interface LegalMove {
  uci: string;
  san: string;
  /** After the move. */
  position: Position;
}

export interface Game {
  id: string;
  level_choice: string;
  /** What the choice came to: never "auto". */
  level: string;
  clock: Clock | null;
  /** It began in the middle of another game. */
  is_retry: boolean;
  person_is_white: boolean;
  positions: Position[];
  moves: string[];
  /** Empty unless it is the person's turn. */
  legal_moves: LegalMove[];
  clocks_ms: Position["clocks_ms"];
  white_ticking: boolean | null;
  /** It was interrupted, and its clocks wait for the page. */
  is_paused: boolean;
  /** Lichess's status. Null while the game runs. */
  ending: string | null;
  person_won: boolean | null;
  draw_offered: boolean;
  takeback_asked: boolean;
  /** Each line's author and text. */
  chat: [string, string][];
}

export interface Table {
  revision: string;
  taken_at_micros: number;
  game: Game | null;
}

export type Action =
  | { move: { ply: number; uci: string } }
  | "ask_takeback"
  | "offer_draw"
  | "resign"
  | "call_flag"
  | "resume"
  | { say: string };
