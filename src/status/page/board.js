// A board between its two players, with their clocks and checks, and the evaluation bar.
/** @import { GameInfo, Position } from "./types.js" */
import { html } from "./dom.js";
import { piecesOn } from "./pieces.js";
import { SquareKeys } from "./square-keys.js";
import { Squares } from "./squares.js";
import { showText } from "./widgets.js";

/** @typedef {{name: string, note: string, isBot: boolean}} Player */

const LOW_TIME = 20_000;

/** @param {number} milliseconds */
export function clockText(milliseconds) {
  if (milliseconds <= 0) return "0:00";
  const seconds = Math.floor(milliseconds / 1000);
  const [days, hours, minutes] = [seconds / 86400, (seconds / 3600) % 24, (seconds / 60) % 60].map(Math.floor);
  /** @param {number} number */
  const twoDigits = (number) => String(number).padStart(2, "0");
  if (days > 0) return hours > 0 ? `${days}d ${hours}h` : `${days} day${days === 1 ? "" : "s"}`;
  if (hours > 0) return `${hours}:${twoDigits(minutes)}:${twoDigits(seconds % 60)}`;
  const tenths = seconds < 10 ? `.${Math.floor(milliseconds / 100) % 10}` : "";
  return `${minutes}:${twoDigits(seconds % 60)}${tenths}`;
}

class PlayerRow {
  name = html("span", { class: "name" });
  checks = html("span", { class: "checks", role: "img" }, html("i"), html("i"), html("i"));
  clock = html("span", { class: "clock" });
  element = html("div", { class: "player" }, this.name, this.checks, this.clock);

  /** @param {Player} player */
  showPlayer({ name, note, isBot }) {
    this.name.replaceChildren(isBot ? html("b", {}, "BOT ") : "", name, html("small", {}, ` ${note}`));
  }

  /** @param {number} given */
  showChecks(given) {
    const label = `${given} of 3 checks given`;
    this.checks.setAttribute("aria-label", label);
    this.checks.title = label;
    for (const [index, pip] of [...this.checks.children].entries()) pip.classList.toggle("given", index < given);
  }

  /** @param {number | null} left null with no clock @param {boolean} ticking */
  showClock(left, ticking) {
    showText(this.clock, left === null ? "" : clockText(left));
    this.clock.classList.toggle("ticking", ticking && left !== null);
    this.clock.classList.toggle("low", left !== null && left < LOW_TIME);
  }
}

export class Board {
  /** White's, then Black's. */
  #rows = [new PlayerRow(), new PlayerRow()];
  #share = html("div");
  #bar = html("div", { class: "bar" }, this.#share);
  #caption = html("p", { class: "caption" });
  /** @type {Position | null} */
  #position = null;
  squares = new Squares(true);
  keys = new SquareKeys();
  field = html("div", { class: "field" }, this.squares.element, this.keys.element, this.#bar);
  element = html("article", { class: "board" }, this.field, this.#caption);

  /** From thrice's side. @param {GameInfo} info */
  static of(info) {
    const us = { name: info.account, note: `${info.rating ?? ""}`, isBot: true };
    const them = { name: info.opponent, note: `${info.opponent_rating ?? ""}`, isBot: info.opponent_is_bot };
    const board = new Board();
    board.showPlayers(info.we_are_white ? [us, them] : [them, us]);
    board.turn(info.we_are_white);
    return board;
  }

  /** @param {Player[]} players White, then Black */
  showPlayers(players) {
    for (const [side, row] of this.#rows.entries()) row.showPlayer(players[side]);
  }

  /** @param {boolean} fromWhite */
  turn(fromWhite) {
    const [white, black] = this.#rows;
    this.field.before((fromWhite ? black : white).element);
    this.field.after((fromWhite ? white : black).element);
    this.#bar.classList.toggle("flipped", !fromWhite);
    this.squares.turn(fromWhite);
    if (this.#position) this.show(this.#position, false);
  }

  /** @param {Position} position @param {boolean} slides whether a single move is seen to be made */
  show(position, slides = true) {
    const isOneMove = Math.abs(position.ply - (this.#position?.ply ?? NaN)) === 1;
    this.squares.show(position, slides && isOneMove);
    this.keys.show(this.squares.fromWhite, piecesOn(position.board));
    this.#position = position;
    for (const [side, row] of this.#rows.entries()) row.showChecks(position.checks[side]);
    this.#share.style.height = `${100 * (position.expectation ?? 0.5)}%`;
  }

  /** The position's evaluation, and beside it the remarks. @param {(string | false)[]} remarks */
  showCaption(remarks) {
    const evaluation = this.#position?.eval?.replace(/^\d/, "+$&").replace("-", "−") ?? "";
    this.#caption.replaceChildren(html("strong", { title: "Evaluation, from White's side" }, evaluation), remarks.filter(Boolean).join(" · "));
  }

  /** @param {Position["clocks_ms"]} clocks @param {boolean | null} whiteTicking @param {number} elapsed milliseconds since they were read */
  showClocks(clocks, whiteTicking = null, elapsed = 0) {
    for (const [side, row] of this.#rows.entries()) {
      const [left, ticking] = [clocks[side], whiteTicking === (side === 0)];
      row.showClock(left !== null && ticking ? left - elapsed : left, ticking);
    }
  }
}
