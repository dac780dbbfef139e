// A mistake's two lines, which show its reason: after the move played, and after the better one.
/** @import { Line, Lines } from "./types.js" */
import { html } from "./dom.js";
import { button, render } from "./widgets.js";

/** @typedef {"played" | "better"} LineKind */
/** A position in a line: the one after `steps` of its moves. @typedef {{kind: LineKind, steps: number}} Place */

/** @type {[LineKind, string][]} */
const KINDS = [
  ["played", "Played"],
  ["better", "Better"],
];

/** Such as "4...Qd4". @param {string} san @param {number} ply moves played before it */
export const numberedMove = (san, ply) => `${Math.floor(ply / 2) + 1}${ply % 2 ? "..." : "."}${san}`;

export class LinePanel {
  element = html("div", { class: "lines", role: "group", "aria-label": "Lines" });

  /** @param {(place: Place) => void} onPick */
  constructor(onPick) {
    this.onPick = onPick;
  }

  /** @param {string} words @param {Lines | null} lines @param {Place | null} place */
  show(words, lines, place) {
    render(this.element, [words, lines], () => [
      ...(words ? [html("p", {}, words)] : []),
      ...KINDS.flatMap(([kind, title]) => (lines?.[kind] ? [this.#drawLine(kind, title, lines[kind])] : [])),
    ]);
    this.element.querySelector(".current")?.classList.remove("current");
    const current = place && this.element.querySelectorAll(`.${place.kind} button`)[place.steps];
    if (!(current instanceof HTMLElement) || !current.parentElement) return;
    current.classList.add("current");
    current.parentElement.scrollLeft = current.offsetLeft - current.parentElement.clientWidth / 2;
  }

  focus() {
    this.element.querySelector("button")?.focus({ preventScroll: true });
  }

  /** @param {LineKind} kind @param {string} title @param {Line} line */
  #drawLine(kind, title, line) {
    const moves = line.moves.map((san, index) => {
      const { ply } = line.positions[index];
      const text = index === 0 || ply % 2 === 0 ? numberedMove(san, ply) : san;
      const move = button(`${title}: ${numberedMove(san, ply)}`, text, () => this.onPick({ kind, steps: index + 1 }));
      // The arrow keys step through the moves, so Tab need not.
      move.tabIndex = -1;
      return move;
    });
    const start = button(`Step through the ${kind} line`, title, () => this.onPick({ kind, steps: 0 }));
    return html("div", { class: `steps-of-line ${kind}` }, start, ...moves);
  }
}
