// Steps a board through a game: the buttons and keys, the list of moves, and the review.
/** @import { Board } from "./board.js" */
/** @import { Place } from "./line-panel.js" */
/** @import { Lines, Mistake, Position, Replay, Review } from "./types.js" */
import { evaluationChart } from "./charts.js";
import { html } from "./dom.js";
import { LinePanel, numberedMove } from "./line-panel.js";
import { button, iconButton, render, showText } from "./widgets.js";

/** @typedef {{positions: Position[], moves: string[], review: Review | null, lines: Lines[], is_being_reviewed: boolean}} ViewedGame */

/** Whether a stored game has its result, and its review if it gets one. @param {Replay} replay */
export function isSettled({ game, needs_review }) {
  return game.info.outcome !== "playing" && game.info.ending !== "unknownFinish" && !needs_review;
}

export class Viewer {
  /** @type {ViewedGame} */
  game = { positions: [], moves: [], review: null, lines: [], is_being_reviewed: false };
  /** Moves of the game played before the position on the board, or before its line. */
  ply = 0;
  /** The mistake that the board is about. @type {Mistake | null} */
  mistake = null;
  /** Null unless the board is in one of that mistake's lines. @type {Place | null} */
  place = null;

  #steps = [
    { label: "First position", icon: "M5 4v12M15 4l-6 6 6 6", key: "Home", take: () => this.goTo(0) },
    { label: "Previous move", icon: "M13 4l-6 6 6 6", key: "ArrowLeft", take: () => this.#step(-1) },
    { label: "Next move", icon: "M7 4l6 6-6 6", key: "ArrowRight", take: () => this.#step(1) },
    { label: "Last position", icon: "M15 4v12M5 4l6 6-6 6", key: "End", take: () => this.goTo(Infinity) },
  ];
  stepButtons = html("div", { class: "steps" }, ...this.#steps.map((step) => iconButton(step.label, step.icon, step.take)));
  moveList = html("div", { class: "moves", role: "group", "aria-label": "Moves" });
  #linePanel = new LinePanel((place) => this.#goToPlace(place));
  #verdict = html("p", { class: "verdict" });
  #progress = html("p", { class: "progress empty" });
  /** A screen reader is told of each change in the verdict, and of each step. */
  #spoken = html("p", { class: "unseen", "aria-live": "polite" });
  explanation = html(
    "div",
    { class: "explanation" },
    this.#linePanel.element,
    html("div", { role: "status" }, this.#verdict, this.#progress),
    this.#spoken,
  );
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

  /** The moves and positions from the start of the game to the position on the board. */
  get path() {
    const { moves, positions } = this.game;
    const [line, steps] = [this.#line, this.place?.steps ?? 0];
    return {
      moves: [...moves.slice(0, this.ply), ...(line?.moves.slice(0, steps) ?? [])],
      positions: [...positions.slice(0, this.ply + 1), ...(line?.positions.slice(1, steps + 1) ?? [])],
    };
  }

  /** Null for a mistake in an older review. */
  get #lines() {
    const index = this.game.review?.mistakes.findIndex(({ ply }) => ply === this.mistake?.ply) ?? -1;
    return this.game.lines[index] ?? null;
  }

  get #line() {
    return (this.place && this.#lines?.[this.place.kind]) ?? null;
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
    const earlierReview = this.game.review;
    this.game = game;
    const { moves, review, is_being_reviewed } = game;
    const hasSameReview = JSON.stringify(review) === JSON.stringify(earlierReview);
    render(this.moveList, [moves, review], () => this.#drawMoves());
    render(this.#verdict, review, () => this.#drawVerdict());
    showText(this.#progress, is_being_reviewed ? `Reviewing the game${review ? " again" : ""}…` : "");
    render(this.mistakeList, review, () => (review?.mistakes ?? []).map((mistake) => this.#drawMistake(mistake)));
    render(this.graph, review, () => this.#drawGraph());
    if (!hasSameMoves) this.ply = moves.length;
    if (!hasSameMoves || !hasSameReview) [this.mistake, this.place] = [null, null];
    this.#show(slides);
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
    this.ply = Math.max(0, Math.min(this.game.moves.length, wanted));
    [this.mistake, this.place] = [this.#mistakeAt(this.ply - 1), null];
    this.#show();
  }

  /** Shows the position before it, from where its lines can be stepped through. @param {Mistake} mistake */
  showMistake(mistake) {
    this.mistake = mistake;
    this.#goToPlace({ kind: "played", steps: 0 });
    this.#linePanel.focus();
    this.board.element.scrollIntoView({ block: "nearest" });
  }

  /** @param {Place} place */
  #goToPlace(place) {
    [this.ply, this.place] = [this.mistake?.ply ?? this.ply, place];
    this.#show();
    this.#speak();
  }

  /** Stepping back from the start of a line leaves it. @param {number} by */
  #step(by) {
    const [line, place] = [this.#line, this.place];
    if (line && place && place.steps + by >= 0) {
      this.#goToPlace({ kind: place.kind, steps: Math.min(place.steps + by, line.moves.length) });
    } else {
      this.goTo(this.ply + by);
      this.#speak();
    }
  }

  #speak() {
    const { moves } = this.path;
    const move = moves.length ? numberedMove(moves[moves.length - 1], moves.length - 1) : "The start";
    const isInLine = Boolean(this.place?.steps);
    showText(this.#spoken, isInLine ? `${move}, in the ${this.place?.kind} line.` : `${move}. ${this.mistake?.words ?? ""}`);
  }

  /** @param {boolean} slides */
  #show(slides = true) {
    const { ply, mistake, place } = this;
    const { positions, review } = this.game;
    // All of a line has the evaluation that it was given.
    const point = review?.graph[place?.kind === "played" && place.steps > 0 ? ply + 1 : ply];
    this.board.show({ ...positions[ply], ...this.path.positions.at(-1), ...point }, slides);
    const isBeforeMistake = mistake && place?.steps === 0;
    const arrows = isBeforeMistake ? { played: positions[ply + 1].last_move ?? "", better: mistake.better } : {};
    this.board.squares.showArrows(Object.entries(arrows).map(([kind, move]) => ({ kind, move })));
    // The verdict has the words of the turning point.
    const words = mistake && mistake.ply !== this.turningPoint?.ply ? mistake.words : "";
    this.#linePanel.show(words, this.#lines, place);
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
