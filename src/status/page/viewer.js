// Steps a board through a game: the buttons and keys, the list of moves, and the review.
/** @import { Board } from "./board.js" */
/** @import { Mistake, Position, Replay, Review } from "./types.js" */
import { evaluationChart } from "./charts.js";
import { html } from "./dom.js";
import { button, iconButton, render } from "./widgets.js";

/** @typedef {{positions: Position[], moves: string[], review: Review | null}} ViewedGame */

/** Such as "4...Qd4". @param {string[]} moves @param {number} ply moves played before it */
export const numberedMove = (moves, ply) => `${Math.floor(ply / 2) + 1}${ply % 2 ? "..." : "."}${moves[ply]}`;

/** Whether a stored game has its result, and its review if it gets one. @param {Replay} replay */
export function isSettled({ game, is_reviewable, review }) {
  const hasResult = game.info.outcome !== "playing" && game.info.ending !== "unknownFinish";
  return hasResult && (!is_reviewable || Boolean(review?.graph.length));
}

export class Viewer {
  /** @type {ViewedGame} */
  game = { positions: [], moves: [], review: null };
  /** Moves played before the position on the board. */
  ply = 0;
  /** The mistake that the board is about. @type {Mistake | null} */
  mistake = null;

  #steps = [
    { label: "First position", icon: "M5 4v12M15 4l-6 6 6 6", key: "Home", take: () => this.goTo(0) },
    { label: "Previous move", icon: "M13 4l-6 6 6 6", key: "ArrowLeft", take: () => this.goTo(this.ply - 1) },
    { label: "Next move", icon: "M7 4l6 6-6 6", key: "ArrowRight", take: () => this.goTo(this.ply + 1) },
    { label: "Last position", icon: "M15 4v12M5 4l6 6-6 6", key: "End", take: () => this.goTo(Infinity) },
  ];
  stepButtons = html("div", { class: "steps" }, ...this.#steps.map((step) => iconButton(step.label, step.icon, step.take)));
  moveList = html("div", { class: "moves", role: "group", "aria-label": "Moves" });
  verdict = html("p", { class: "verdict" });
  graph = html("div", { class: "graph" });
  mistakeList = html("div", { class: "mistakes", role: "group", "aria-label": "Mistakes" });
  /** @type {ReturnType<typeof evaluationChart> | null} */
  #chart = null;

  /** @param {Board} board @param {() => void} onShow called after each change of the board */
  constructor(board, onShow) {
    this.board = board;
    this.onShow = onShow;
  }

  get isAtEnd() {
    return this.ply === this.game.moves.length;
  }

  /** Null if the review names none. */
  get turningPoint() {
    const { review } = this.game;
    const point = review?.turning_point;
    if (!point) return null;
    // A review by an older thrice has no list of mistakes.
    return this.#mistakeAt(point.ply) ?? { ...point, judgement: "mistake", symbol: "?", words: review.summary };
  }

  /** @param {number} ply */
  #mistakeAt(ply) {
    return this.game.review?.mistakes.find((mistake) => mistake.ply === ply) ?? null;
  }

  /** Shows the last position if the moves have changed. @param {ViewedGame} game @param {boolean} slides */
  load(game, slides = true) {
    const hasSameMoves = game.moves.join() === this.game.moves.join();
    this.game = game;
    const { moves, review } = game;
    render(this.moveList, [moves, review], () => this.#drawMoves());
    render(this.verdict, review, () => this.#drawVerdict());
    render(this.mistakeList, review, () => (review?.mistakes ?? []).map((mistake) => this.#drawMistake(mistake)));
    render(this.graph, review, () => this.#drawGraph());
    if (hasSameMoves) this.#show(this.ply, this.mistake, slides);
    else this.#show(moves.length, null, slides);
  }

  #drawMoves() {
    const turningPoint = this.turningPoint;
    return this.game.moves.flatMap((san, ply) => {
      const number = Math.floor(ply / 2) + 1;
      const mistake = ply === turningPoint?.ply ? turningPoint : this.#mistakeAt(ply);
      const label = `Move ${number}: ${san}${mistake ? `, ${mistake.judgement}` : ""}`;
      const move = button(label, san + (mistake?.symbol ?? ""), () => this.goTo(ply + 1));
      // The arrow keys step through the moves, so Tab need not.
      move.tabIndex = -1;
      if (mistake) move.classList.add(mistake.judgement);
      move.classList.toggle("turning", ply === turningPoint?.ply);
      return ply % 2 ? [move] : [html("small", {}, `${number}.`), move];
    });
  }

  #drawVerdict() {
    const summary = this.game.review?.summary;
    const point = this.turningPoint;
    if (!summary) return [];
    return [point ? button(`Show the turning point: ${summary}`, summary, () => this.showMistake(point)) : html("span", {}, summary)];
  }

  /** @param {Mistake} mistake */
  #drawMistake(mistake) {
    const row = button(mistake.words, mistake.words, () => this.showMistake(mistake));
    row.classList.add(mistake.judgement);
    row.dataset.ply = String(mistake.ply);
    return row;
  }

  #drawGraph() {
    const { review } = this.game;
    this.#chart = review?.graph.length ? evaluationChart(review, (ply) => this.goTo(ply)) : null;
    return this.#chart ? [this.#chart.graph] : [];
  }

  /** @param {number} wanted a ply, which is brought within the game */
  goTo(wanted) {
    const ply = Math.max(0, Math.min(this.game.moves.length, wanted));
    this.#show(ply, this.#mistakeAt(ply - 1), true);
  }

  /** Shows the position before it, with the move and the better one. @param {Mistake} mistake */
  showMistake(mistake) {
    this.#show(mistake.ply, mistake, true);
    this.board.field.scrollIntoView({ block: "nearest" });
  }

  /** @param {number} ply @param {Mistake | null} mistake @param {boolean} slides */
  #show(ply, mistake, slides) {
    const { positions, review } = this.game;
    this.ply = ply;
    this.mistake = mistake;
    this.board.show({ ...positions[ply], ...review?.graph[ply] }, slides);
    const played = mistake?.ply === ply && positions[ply + 1].last_move;
    this.board.squares.showArrows([
      ...(played ? [{ kind: "played", move: played }] : []),
      ...(mistake ? [{ kind: "better", move: mistake.better }] : []),
    ]);
    this.#chart?.moveCursor(ply);
    markCurrent(this.moveList, this.moveList.querySelectorAll("button")[ply - 1] ?? null);
    markCurrent(this.mistakeList, this.mistakeList.querySelector(`[data-ply="${mistake?.ply}"]`));
    this.onShow();
  }

  /** Takes the step that a key stands for, if any. @param {KeyboardEvent} event */
  onKey(event) {
    const step = this.#steps.find(({ key }) => key === event.key);
    // Alt and an arrow is the browser's Back or Forward.
    if (!step || event.altKey || event.metaKey) return;
    event.preventDefault();
    step.take();
  }
}

/** @param {HTMLElement} list @param {HTMLElement | null} entry */
function markCurrent(list, entry) {
  list.querySelector(".current")?.classList.remove("current");
  if (!entry) return;
  entry.classList.add("current");
  // Only the list scrolls. `scrollIntoView` would also move the board off a small screen.
  list.scrollTop = entry.offsetTop - (list.clientHeight - entry.offsetHeight) / 2;
  list.scrollLeft = entry.offsetLeft - (list.clientWidth - entry.offsetWidth) / 2;
}
