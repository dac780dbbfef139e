// Picks up and drops pieces, by dragging or by two taps, with a mouse, a pen, a finger or keys.
/** @import { Squares } from "../page/squares.js" */

/**
 * @typedef {object} Rules
 * @property {(square: string) => string[] | null} targets null if its piece may not be picked up
 * @property {(from: string, to: string, wasDragged: boolean) => void} onMove
 * @property {() => void} onDismiss after a press that neither picks up nor moves a piece
 * @property {() => void} onChange of the selected or the hovered square
 */

/** Pixels that a tap may stray before it is a drag. */
const DRAG_THRESHOLD = 4;

export class Pointer {
  /** @type {string | null} */
  selected = null;
  /** The target under the pointer. @type {string | null} */
  hovered = null;
  /** While the selected piece is held. @type {{press: PointerEvent, isDragging: boolean, wasSelected: boolean} | null} */
  #grip = null;

  /** @param {Squares} squares @param {Rules} rules */
  constructor(squares, rules) {
    this.squares = squares;
    this.rules = rules;
    const { element } = squares;
    element.addEventListener("pointerdown", (event) => this.#onPress(event));
    element.addEventListener("pointermove", (event) => this.#onMotion(event));
    element.addEventListener("pointerup", (event) => this.#onRelease(event));
    element.addEventListener("pointercancel", () => this.deselect());
    // Chromium takes a quick drag for a fling even where `touch-action` lets nothing scroll, and
    // would then spend the next tap on stopping it, with no click.
    element.addEventListener("touchmove", (event) => {
      if (element.classList.contains("playable")) event.preventDefault();
    });
    // During a drag, a second button gives no `pointerdown`.
    element.addEventListener("contextmenu", (event) => {
      event.preventDefault();
      // A finger that rests on a piece asks for the menu too.
      if (this.#grip?.press.pointerType !== "touch") this.#dismiss();
    });
  }

  /** Of the selected piece. */
  get targets() {
    return this.selected ? (this.rules.targets(this.selected) ?? []) : [];
  }

  deselect() {
    this.#letGo();
    this.selected = null;
    this.hovered = null;
    this.rules.onChange();
  }

  #dismiss() {
    this.deselect();
    this.rules.onDismiss();
  }

  #letGo() {
    if (this.selected) this.squares.putDown(this.selected);
    this.#grip = null;
    this.squares.element.classList.remove("carrying");
  }

  /** @param {string} from @param {string} to @param {boolean} wasDragged */
  #move(from, to, wasDragged) {
    this.deselect();
    this.rules.onMove(from, to, wasDragged);
  }

  /** Does what a tap on the square would. @param {string} square */
  press(square) {
    if (this.selected && this.targets.includes(square)) {
      this.#move(this.selected, square, false);
    } else if (this.selected !== square && this.rules.targets(square)) {
      this.selected = square;
      this.rules.onChange();
    } else {
      this.#dismiss();
    }
  }

  /** @param {PointerEvent} event */
  #onPress(event) {
    const square = this.squares.squareUnder(event);
    if (!event.isPrimary || event.button !== 0 || !square) return;
    const wasSelected = this.selected === square;
    if (!wasSelected) this.press(square);
    if (this.selected !== square) return;
    this.#grip = { press: event, isDragging: false, wasSelected };
    this.squares.element.setPointerCapture(event.pointerId);
  }

  /** @param {PointerEvent} event */
  #onMotion(event) {
    if (!event.isPrimary) return;
    const square = this.squares.squareUnder(event);
    const grip = this.#grip;
    if (grip && this.selected) {
      const distance = Math.hypot(event.clientX - grip.press.clientX, event.clientY - grip.press.clientY);
      grip.isDragging ||= distance > DRAG_THRESHOLD;
      if (grip.isDragging) this.squares.carry(this.selected, event);
    }
    const { classList } = this.squares.element;
    classList.toggle("carrying", Boolean(grip?.isDragging));
    classList.toggle("can-grab", square !== null && this.rules.targets(square) !== null);
    const hovered = square && this.targets.includes(square) ? square : null;
    if (hovered === this.hovered) return;
    this.hovered = hovered;
    this.rules.onChange();
  }

  /** @param {PointerEvent} event */
  #onRelease(event) {
    const [grip, from] = [this.#grip, this.selected];
    if (!event.isPrimary || !grip || !from) return;
    const square = this.squares.squareUnder(event);
    if (square && this.targets.includes(square)) this.#move(from, square, true);
    else if (square === from && !grip.wasSelected) this.#letGo();
    else this.deselect();
  }
}
