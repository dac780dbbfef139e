// Turns what the person drags, taps or types into a move, or into the one premove.
/** @import { Viewer } from "../page/viewer.js" */
/** @import { Game, LegalMove } from "./types.js" */
import { isWhite } from "../page/pieces.js";
import { destinations, looksLikeAMove, movesMeant, premoveTargets } from "./moves.js";
import { Pointer } from "./pointer.js";
import { PromotionPicker } from "./promotion.js";

/**
 * @typedef {object} Listener
 * @property {(move: LegalMove, wasDragged: boolean) => void} onMove
 * @property {(text: string) => void} onNotice "" withdraws the last
 */

export class MoveInput {
  /** Null unless a game is running. @type {Game | null} */
  #game = null;
  /** As it would be typed. @type {string | null} */
  #premove = null;
  #picker = new PromotionPicker();

  /** @param {Viewer} viewer @param {Listener} listener */
  constructor(viewer, listener) {
    this.viewer = viewer;
    this.listener = listener;
    this.squares = viewer.board.squares;
    viewer.board.field.append(this.#picker.element);
    this.pointer = new Pointer(this.squares, {
      targets: (square) => this.#targets(square),
      onMove: (from, to, wasDragged) => this.#onDrop(from, to, wasDragged),
      onDismiss: () => this.dismiss(),
      onChange: () => this.#mark(),
    });
    viewer.board.keys.onPress = (square) => this.pointer.press(square);
  }

  get #legalMoves() {
    return this.#game?.legal_moves ?? [];
  }

  /** @param {string} square */
  #targets(square) {
    const piece = this.squares.pieceOn(square);
    if (!piece || !this.viewer.isAtEnd || isWhite(piece) !== this.#game?.person_is_white) return null;
    if (!this.#legalMoves.length) return premoveTargets(piece, square);
    return [...new Set(this.#legalMoves.filter((move) => move.uci.startsWith(square)).flatMap(destinations))];
  }

  #mark() {
    const { selected, hovered, targets } = this.pointer;
    const premove = (this.viewer.isAtEnd && this.#premove?.match(/[a-h][1-8]/g)) || [];
    this.squares.mark({ selected: selected ? [selected] : [], hovered: hovered ? [hovered] : [], premove }, targets);
    this.viewer.board.keys.mark(selected, targets);
  }

  /** After any change of the board. A piece stays in hand while the opponent moves, unless it is taken. */
  refresh() {
    const { selected } = this.pointer;
    if (selected && !this.#targets(selected)) this.pointer.deselect();
    else this.#mark();
  }

  /** Takes the game as it now stands, and plays the premove if its turn has come. @param {Game | null} game */
  follow(game) {
    const before = this.#game;
    this.#game = game?.ending === null ? game : null;
    this.squares.element.classList.toggle("playable", this.#game !== null);
    const goesOn = before && before.id === this.#game?.id && this.#game.moves.length >= before.moves.length;
    if (!goesOn) {
      this.#picker.close();
      this.#premove = null;
    }
    const premove = this.#legalMoves.length ? this.#premove : null;
    if (premove) this.#premove = null;
    this.refresh();
    if (premove) this.#play(premove, false);
  }

  /** Drops the premove, and returns to the game's last position. */
  dismiss() {
    if (!this.#game) return;
    if (this.#premove) this.listener.onNotice("");
    this.#premove = null;
    this.pointer.deselect();
    this.viewer.goTo(Infinity);
  }

  /** @param {string} from @param {string} to @param {boolean} wasDragged */
  #onDrop(from, to, wasDragged) {
    const piece = this.squares.pieceOn(from) ?? "";
    if (piece.toLowerCase() === "p" && /[18]/.test(to)) {
      this.#picker.open(isWhite(piece), (role) => this.enter(from + to + role));
    } else {
      this.enter(from + to, wasDragged);
    }
  }

  /** Returns whether the text was taken as a move or a premove. @param {string} text @param {boolean} wasDragged */
  enter(text, wasDragged = false) {
    if (!looksLikeAMove(text)) {
      this.listener.onNotice(`“${text}” is not a move. Type one like e4, Nf3, O-O or e2e4.`);
      return false;
    }
    if (this.#legalMoves.length) return this.#play(text, wasDragged);
    this.#premove = text;
    this.listener.onNotice(`Premove: ${text}`);
    this.#mark();
    return true;
  }

  /** @param {string} text @param {boolean} wasDragged */
  #play(text, wasDragged) {
    const moves = movesMeant(text, this.#legalMoves);
    const paths = [...new Set(moves.map((move) => move.uci.slice(0, 4)))];
    if (paths.length !== 1) {
      const choices = moves.map((move) => move.san).join(" or ");
      this.listener.onNotice(choices ? `Which one: ${choices}?` : `${text} is not legal here.`);
      return false;
    }
    if (moves.length === 1) this.listener.onMove(moves[0], wasDragged);
    else this.#picker.open(Boolean(this.#game?.person_is_white), (role) => this.enter(paths[0] + role));
    return true;
  }
}
