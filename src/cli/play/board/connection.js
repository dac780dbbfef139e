// Follows the server's game, and sends it what the person does.
/** @import { Action, Game, LegalMove, NewGame, Table } from "./types.js" */
import { readJson } from "../page/dom.js";

const RETRY_INTERVAL = 1000;
/** Longer than the server holds a request that waits for news. */
const TIME_LIMIT = 12_000;

export class Connection {
  /** The server's latest word. @type {Table | null} */
  #table = null;
  /** Something is shown that the server has yet to answer, so its older news is held back. */
  #isAhead = false;
  /** Ends the request that is waiting for news. */
  #poll = new AbortController();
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
      this.#poll = new AbortController();
      /** @type {string} */
      const seen = isUp ? (this.#table?.revision ?? "") : "";
      const signal = AbortSignal.any([this.#poll.signal, AbortSignal.timeout(TIME_LIMIT)]);
      /** @type {Table | null} */
      const table = await fetch(`play/table?seen=${seen}`, { signal }).then(readJson).catch(() => null);
      if (!table && this.#poll.signal.aborted) continue;
      if (table) this.#take(table);
      if (isUp !== Boolean(table)) this.onState(Boolean(table));
      isUp = Boolean(table);
      if (!isUp) await new Promise((resolve) => setTimeout(resolve, RETRY_INTERVAL));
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
    // It waits for a change from an older revision, which a declined offer brings back.
    this.#poll.abort();
  }

  /** @param {NewGame} wanted */
  start(wanted) {
    return this.#post("start", wanted);
  }

  /** @param {Game} game @param {Action} action */
  act(game, action) {
    return this.#post(`games/${game.id}`, action);
  }

  /** @param {Game} game @param {LegalMove} move */
  move(game, { uci, san, position }) {
    const after = { ...game, moves: [...game.moves, san], positions: [...game.positions, position], legal_moves: [] };
    return this.#actAtOnce(after, { move: { ply: game.moves.length, uci } });
  }

  /** @param {Game} game */
  offerDraw(game) {
    return this.#actAtOnce({ ...game, draw_offered: true }, "offer_draw");
  }

  /** Shows the game as it will be, until the server has answered. @param {Game} after @param {Action} action */
  async #actAtOnce(after, action) {
    this.#isAhead = true;
    this.onGame(after);
    try {
      await this.act(after, action);
    } finally {
      this.#isAhead = false;
      this.onGame(this.#table?.game ?? null);
    }
  }
}
