// The boards of the running games.
/** @import { JoiningGame, LiveGame } from "./types.js" */
import { Board } from "./board.js";
import { byId, html } from "./dom.js";
import { outsideLink, render, showNotice } from "./widgets.js";

class LiveBoard {
  /** @param {LiveGame} game */
  constructor(game) {
    this.board = Board.of(game.info);
    this.notice = html("p", { class: "notice", role: "status" });
    this.element = this.board.element;
    this.element.append(outsideLink(game.info.url, "Watch on Lichess"), this.notice);
    /** Null while neither clock runs. @type {boolean | null} */
    this.whiteTicking = null;
    this.clocks = game.position.clocks_ms;
    this.clocksReadAt = 0;
  }

  /** @param {LiveGame} game @param {number} age of its clocks, in milliseconds */
  show(game, age) {
    const mode = game.info.rated ? "rated" : "casual";
    const depth = game.depth ? `depth ${game.depth}` : false;
    const level = game.level !== "max" && `level ${game.level}`;
    this.board.show(game.position);
    this.board.showCaption([level || depth, `${game.clock} ${mode}`, `lag ${game.lag_ms} ms`]);
    this.clocks = game.position.clocks_ms;
    // Without the stream, nobody knows whose clock is running.
    this.whiteTicking = game.stream_failing ? null : game.white_ticking;
    this.clocksReadAt = performance.now() - age;
    this.element.classList.toggle("stale", game.stream_failing);
    const warning = "This game's stream is failing, so the board and clocks may be out of date.";
    showNotice(this.notice, game.stream_failing ? warning : "");
    this.tick();
  }

  tick() {
    this.board.showClocks(this.clocks, this.whiteTicking, performance.now() - this.clocksReadAt);
  }

  freeze() {
    this.whiteTicking = null;
    this.element.classList.add("stale");
  }
}

/** By game id. @type {Map<string, LiveBoard>} */
const boards = new Map();

/** @param {LiveGame[]} games @param {number} age of their clocks, in milliseconds */
export function showBoards(games, age) {
  for (const [id, board] of boards) {
    if (games.some((game) => game.info.id === id)) continue;
    board.element.remove();
    boards.delete(id);
  }
  for (const game of games) {
    let board = boards.get(game.info.id);
    if (!board) {
      board = new LiveBoard(game);
      boards.set(game.info.id, board);
      byId("boards").append(board.element);
    }
    board.show(game, age);
  }
}

/** @param {JoiningGame} game */
function joiningCard({ url, opponent, stream_failing }) {
  const state = stream_failing
    ? "This game's stream is failing, so thrice cannot see the board. Its clock may be running."
    : "Opening this game's stream…";
  const heading = html("strong", {}, opponent ? `Game against ${opponent}` : "A game");
  return html("article", {}, heading, html("p", { class: "notice" }, state), outsideLink(url, "Watch on Lichess"));
}

/** @param {JoiningGame[]} games */
export function showJoining(games) {
  render(byId("joining"), games, () => games.map(joiningCard));
}

/** Dims the boards and stops their clocks, until they are next shown. */
export function freezeBoards() {
  for (const board of boards.values()) board.freeze();
}

export function tickClocks() {
  for (const board of boards.values()) board.tick();
}
