// Asks, over the board, what a pawn becomes.
import { html, svg } from "../page/dom.js";
import { ROLE_NAMES, drawPiece } from "../page/pieces.js";
import { button } from "../page/widgets.js";

const ROLES = ["q", "r", "b", "n"];

export class PromotionPicker {
  /** @type {((role: string) => void) | null} */
  #onChoice = null;
  /** Gets the focus back. @type {Element | null} */
  #opener = null;
  /** The tap that opens the picker must not also choose the piece that appears under it. */
  #isPressed = false;
  element = html("div", { class: "promotion", role: "dialog", "aria-label": "Promote to", hidden: "" });

  constructor() {
    this.element.addEventListener("pointerdown", (event) => {
      this.#isPressed = true;
      if (event.target === this.element) this.close();
    });
    document.addEventListener("keydown", (event) => this.#onKey(event), { capture: true });
  }

  /** @param {boolean} isWhite @param {(role: string) => void} onChoice gets the piece's letter, in lower case */
  open(isWhite, onChoice) {
    const buttons = ROLES.map((role) => {
      const choice = button(`Promote to ${ROLE_NAMES[role]}`, "", ({ detail: clicks }) => {
        if (this.#isPressed || clicks === 0) this.#choose(role);
      });
      choice.append(svg("svg", { viewBox: "0 0 45 45" }, drawPiece(isWhite ? role.toUpperCase() : role)));
      return choice;
    });
    this.#onChoice = onChoice;
    this.#opener = document.activeElement;
    this.#isPressed = false;
    this.element.replaceChildren(...buttons);
    this.element.hidden = false;
    buttons[0].focus();
  }

  close() {
    if (!this.#onChoice) return;
    this.#onChoice = null;
    this.element.hidden = true;
    if (this.#opener instanceof HTMLElement) this.#opener.focus({ preventScroll: true });
  }

  /** @param {string} role */
  #choose(role) {
    const onChoice = this.#onChoice;
    this.close();
    onChoice?.(role);
  }

  /** @param {KeyboardEvent} event */
  #onKey(event) {
    const key = event.key.toLowerCase();
    if (!this.#onChoice || event.ctrlKey || event.metaKey) return;
    if (key === "escape") this.close();
    else if (ROLES.includes(key)) this.#choose(key);
    else return;
    event.preventDefault();
    event.stopPropagation();
  }
}
