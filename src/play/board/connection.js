// Follows the server's game, and sends it what the person does.
/** @import { Action, Game, LegalMove, NewGame, Table } from "./types.js" */
import { readJson } from "../page/dom.js";

const RETRY_INTERVAL = 1000;
/** Longer than the server holds a request that waits for news. */
const TIME_LIMIT = 12_000;

export class Connection {
  /** The server's latest word. @type {Table | null} */
  #table = null;
  /** A move is shown that the server has yet to answer, so its older news is held back. */
  #isAhead = false;
  /** When the game's clocks were read, by `performance.now`. */
  readAt = 0;

  /** @param {(game: Game | null) => void} onGame @param {(isUp: boolean) => void} onState called when that changes */
  constructor(onGame, onState) {
    this.onGame = onGame;
    this.onState = onState;
  }

  async follow() {
    let isUp = true;
    for (;;) {
      try {
        const seen = isUp ? (this.#table?.revision ?? "") : "";
        const response = await fetch(`play/table?seen=${seen}`, { signal: AbortSignal.timeout(TIME_LIMIT) });
        this.#take(await readJson(response));
        if (!isUp) this.onState(true);
        isUp = true;
      } catch {
        if (isUp) this.onState(false);
        isUp = false;
        await new Promise((resolve) => setTimeout(resolve, RETRY_INTERVAL));
      }
    }
  }

  /** @param {Table} table */
  #take(table) {
    if (this.#table && table.taken_at_micros < this.#table.taken_at_micros) return;
    this.#table = table;
    this.readAt = performance.now();
    if (!this.#isAhead) this.onGame(table.game);
  }

  /** @param {string} route @param {unknown} body */
  async #post(route, body) {
    const response = await fetch(`play/${route}`, {
      method: "POST",
      headers: { "Content-Type": "application/json" },
      body: JSON.stringify(body),
      signal: AbortSignal.timeout(TIME_LIMIT),
    });
    this.#take(await readJson(response));
  }

  /** @param {NewGame} wanted */
  start(wanted) {
    return this.#post("start", wanted);
  }

  /** @param {number} ply moves of the last game that are kept */
  tryAgain(ply) {
    return this.#post("try-again", { ply });
  }

  /** @param {Game} game @param {Action} action */
  act(game, action) {
    return this.#post(`games/${game.id}`, action);
  }

  /** Shows the move at once, and takes it back if the server refuses. @param {Game} game @param {LegalMove} move */
  async move(game, { uci, san, position }) {
    this.#isAhead = true;
    this.onGame({ ...game, moves: [...game.moves, san], positions: [...game.positions, position], legal_moves: [] });
    try {
      await this.#post(`games/${game.id}`, { move: { ply: game.moves.length, uci } });
    } finally {
      this.#isAhead = false;
      this.onGame(this.#table?.game ?? null);
    }
  }
}
