// The squares as buttons, for the keyboard and for a screen reader. The arrow keys move among them.
import { html } from "./dom.js";
import { ROLE_NAMES, isWhite } from "./pieces.js";
import { button } from "./widgets.js";

/** As White sees them, row by row. */
const SQUARES = [..."87654321"].flatMap((rank) => [..."abcdefgh"].map((file) => file + rank));
/** Columns to the right and rows down. @type {Record<string, [number, number]>} */
const STEPS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
/** The place of the first square to get the focus: in front of the nearer king. */
const FIRST_PLACE = 52;

export class SquareKeys {
  #buttons = SQUARES.map((_, place) => button("", "", () => this.onPress(this.#squares[place])));
  #squares = SQUARES;
  /** @type {Map<string, string>} */
  #pieces = new Map();
  /** @type {Record<string, string>} */
  #remarks = {};
  /** @type {(square: string) => void} */
  onPress = () => {};
  element = html("div", { class: "square-keys", role: "group", "aria-label": "Squares" }, ...this.#buttons);

  constructor() {
    this.#makeTabStop(FIRST_PLACE);
    this.element.addEventListener("keydown", (event) => this.#onKey(event));
  }

  /** @param {boolean} fromWhite @param {Map<string, string>} pieces by square */
  show(fromWhite, pieces) {
    this.#squares = fromWhite ? SQUARES : SQUARES.toReversed();
    this.#pieces = pieces;
    this.#label();
  }

  /** @param {string | null} selected @param {string[]} targets where its piece may go */
  mark(selected, targets) {
    this.#remarks = Object.fromEntries(targets.map((square) => [square, "move here"]));
    if (selected) this.#remarks[selected] = "selected";
    this.#label();
  }

  #label() {
    for (const [place, square] of this.#squares.entries()) {
      const piece = this.#pieces.get(square);
      const occupant = piece && `${isWhite(piece) ? "white" : "black"} ${ROLE_NAMES[piece.toLowerCase()]}`;
      this.#buttons[place].ariaLabel = [square, occupant, this.#remarks[square]].filter(Boolean).join(", ");
    }
  }

  /** Tab stops at one square only. @param {number} place */
  #makeTabStop(place) {
    for (const [other, element] of this.#buttons.entries()) element.tabIndex = other === place ? 0 : -1;
  }

  /** @param {KeyboardEvent} event */
  #onKey(event) {
    const step = STEPS[event.key];
    if (!step || event.altKey || event.metaKey) return;
    // Elsewhere these keys step through the moves.
    event.preventDefault();
    event.stopPropagation();
    const from = this.#buttons.findIndex((element) => element === event.target);
    const [column, row] = [(from % 8) + step[0], Math.floor(from / 8) + step[1]].map((index) => Math.max(0, Math.min(7, index)));
    this.#makeTabStop(8 * row + column);
    this.#buttons[8 * row + column].focus();
  }
}
