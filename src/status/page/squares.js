// The 64 squares with their pieces, highlights and arrows. It knows no rule of chess.
/** @import { Position } from "./types.js" */
import { svg } from "./dom.js";
import { ROLE_NAMES, drawPiece, isWhite, piecesOn } from "./pieces.js";

const SQUARE = 45;
const SIDE = 8 * SQUARE;
const FILES = "abcdefgh";
const SLIDE = { duration: 170, easing: "ease-out" };
const reducedMotion = matchMedia("(prefers-reduced-motion: reduce)");

/** @typedef {{x: number, y: number}} Point */
/** @typedef {{kind: string, move: string}} Arrow `kind` is its class, and `move` is in UCI notation. */

/** @param {Point} corner */
const translation = ({ x, y }) => `translate(${x}px, ${y}px)`;

/** For a screen reader. @param {Map<string, string>} pieces */
function describe(pieces) {
  /** @param {boolean} white */
  const side = (white) =>
    [...pieces]
      .filter(([, piece]) => isWhite(piece) === white)
      .map(([square, piece]) => `${ROLE_NAMES[piece.toLowerCase()]} ${square}`)
      .join(", ");
  return `Board. White: ${side(true)}. Black: ${side(false)}.`;
}

export class Squares {
  #tiles = svg("g");
  #highlights = svg("g");
  #marks = svg("g");
  #coordinates = svg("g");
  #pieces = svg("g");
  #arrows = svg("g");
  /** By square. @type {Map<string, SVGElement>} */
  #drawn = new Map();

  /** @param {boolean} fromWhite */
  constructor(fromWhite) {
    this.fromWhite = fromWhite;
    const layers = [this.#tiles, this.#highlights, this.#marks, this.#coordinates, this.#pieces, this.#arrows];
    this.element = svg("svg", { class: "squares", viewBox: `0 0 ${SIDE} ${SIDE}`, role: "img" }, ...layers);
    this.#tiles.append(svg("rect", { class: "light", width: SIDE, height: SIDE }));
    for (const [index, file] of [...FILES].entries()) {
      for (let rank = 1 + (index % 2); rank <= 8; rank += 2) this.#tiles.append(this.#tile("dark", file + rank));
    }
    this.turn(fromWhite);
  }

  /** The top left corner of a square. @param {string} square @returns {Point} */
  #corner(square) {
    const [file, row] = [FILES.indexOf(square[0]), 8 - Number(square[1])];
    return { x: (this.fromWhite ? file : 7 - file) * SQUARE, y: (this.fromWhite ? row : 7 - row) * SQUARE };
  }

  /** @param {string} kind @param {string} square */
  #tile(kind, square) {
    return svg("rect", { class: kind, width: SQUARE, height: SQUARE, ...this.#corner(square) });
  }

  /** @param {string} kind @param {string} square @param {number} radius */
  #disc(kind, square, radius) {
    const { x, y } = this.#corner(square);
    return svg("circle", { class: kind, cx: x + SQUARE / 2, cy: y + SQUARE / 2, r: radius, "data-square": square });
  }

  /** Empties the board, to be shown afresh from one side. @param {boolean} fromWhite */
  turn(fromWhite) {
    this.fromWhite = fromWhite;
    this.#drawn.clear();
    for (const layer of [this.#highlights, this.#marks, this.#coordinates, this.#pieces, this.#arrows]) layer.replaceChildren();
    for (let step = 0; step < 8; step++) {
      const rank = { class: "coordinate", x: 1.5, y: step * SQUARE + 8.5 };
      const file = { class: "coordinate file", x: (step + 1) * SQUARE - 1.5, y: SIDE - 2 };
      this.#coordinates.append(svg("text", rank, String(fromWhite ? 8 - step : step + 1)));
      this.#coordinates.append(svg("text", file, FILES[fromWhite ? step : 7 - step]));
    }
  }

  /** @param {Position} position @param {boolean} slides whether pieces are seen to move there */
  show(position, slides) {
    const lastMove = position.last_move?.match(/[a-h][1-8]/g) ?? [];
    this.#highlights.replaceChildren(...lastMove.map((square) => this.#tile("moved", square)));
    if (position.checked_square) this.#highlights.append(this.#disc("checked", position.checked_square, 19));
    const pieces = piecesOn(position.board);
    this.element.setAttribute("aria-label", describe(pieces));

    const gone = [...this.#drawn].filter(([square, element]) => pieces.get(square) !== element.dataset.piece);
    for (const [square, element] of gone) {
      element.remove();
      this.#drawn.delete(square);
    }
    for (const [square, piece] of pieces) {
      if (this.#drawn.has(square)) continue;
      const element = drawPiece(piece);
      this.#drawn.set(square, element);
      this.#pieces.append(element);
      element.dataset.square = square;
      this.putDown(square);
      const origin = gone.find(([, old]) => old.dataset.piece === piece);
      if (origin && slides && !reducedMotion.matches) {
        element.animate({ transform: [translation(this.#corner(origin[0])), element.style.transform] }, SLIDE);
      }
    }
  }

  /** The letter of the piece on a square, if any. @param {string} square */
  pieceOn(square) {
    return this.#drawn.get(square)?.dataset.piece;
  }

  /** @param {Record<string, string[]>} tinted squares by class @param {string[]} targets where a piece may go */
  mark(tinted, targets) {
    const tiles = Object.entries(tinted).flatMap(([kind, squares]) => squares.map((square) => this.#tile(kind, square)));
    const discs = targets.map((square) =>
      this.#drawn.has(square) ? this.#disc("target occupied", square, 20.5) : this.#disc("target", square, 6.5),
    );
    this.#marks.replaceChildren(...tiles, ...discs);
  }

  /** @param {Arrow[]} arrows */
  showArrows(arrows) {
    this.#arrows.replaceChildren(...arrows.map((arrow) => this.#arrow(arrow)));
  }

  /** @param {Arrow} arrow */
  #arrow({ kind, move }) {
    const [from, to] = [this.#corner(move.slice(0, 2)), this.#corner(move.slice(2, 4))];
    const tip = Math.hypot(to.x - from.x, to.y - from.y);
    const angle = (Math.atan2(to.y - from.y, to.x - from.x) * 180) / Math.PI;
    // It is drawn pointing right, and then turned.
    const points = `10,-4 ${tip - 18},-4 ${tip - 18},-11 ${tip},0 ${tip - 18},11 ${tip - 18},4 10,4`;
    const transform = `translate(${from.x + SQUARE / 2} ${from.y + SQUARE / 2}) rotate(${angle})`;
    return svg("polygon", { class: `arrow ${kind}`, points, transform, "data-move": move });
  }

  /** @param {MouseEvent} pointer @returns {Point} */
  #pointOf({ clientX, clientY }) {
    const box = this.element.getBoundingClientRect();
    return { x: ((clientX - box.left) * SIDE) / box.width, y: ((clientY - box.top) * SIDE) / box.height };
  }

  /** Null off the board. @param {MouseEvent} pointer */
  squareUnder(pointer) {
    const { x, y } = this.#pointOf(pointer);
    if (Math.min(x, y) < 0 || Math.max(x, y) >= SIDE) return null;
    const [file, row] = [x, y].map((units) => Math.floor((this.fromWhite ? units : SIDE - units) / SQUARE));
    return `${FILES[Math.min(file, 7)]}${8 - Math.min(row, 7)}`;
  }

  /** Holds the piece of a square under the pointer, above the others. @param {string} square @param {MouseEvent} pointer */
  carry(square, pointer) {
    const element = this.#drawn.get(square);
    if (!element) return;
    const { x, y } = this.#pointOf(pointer);
    if (element.nextSibling) this.#pieces.append(element);
    element.style.transform = translation({ x: x - SQUARE / 2, y: y - SQUARE / 2 });
  }

  /** Puts a piece on its own square. @param {string} square */
  putDown(square) {
    const element = this.#drawn.get(square);
    if (element) element.style.transform = translation(this.#corner(square));
  }
}
