// A board between its two players, with their clocks and checks, and the evaluation bar.
import { html, svg } from "./dom.js";

const SQUARE = 45;

/** @param {number | null} milliseconds */
function clockText(milliseconds) {
  if (milliseconds === null) return "";
  if (milliseconds <= 0) return "0:00";
  const seconds = Math.floor(milliseconds / 100) / 10;
  const rest = seconds < 10 ? seconds.toFixed(1).padStart(4, "0") : String(Math.floor(seconds % 60)).padStart(2, "0");
  return `${Math.floor(seconds / 60)}:${rest}`;
}

/** Ranks up the left edge and files along the bottom. @param {boolean} fromWhite */
function coordinates(fromWhite) {
  const labels = [];
  for (let step = 0; step < 8; step++) {
    const rank = { class: "coordinate", x: 1.5, y: step * SQUARE + 10.5 };
    const file = { class: "coordinate file", x: (step + 1) * SQUARE - 1, y: 8 * SQUARE - 2.5 };
    labels.push(svg("text", rank, String(fromWhite ? 8 - step : step + 1)));
    labels.push(svg("text", file, "abcdefgh"[fromWhite ? step : 7 - step]));
  }
  return labels;
}

/** @param {any} position @param {boolean} fromWhite */
function squares(position, fromWhite) {
  /** @param {number} file @param {number} row */
  const at = (file, row) => ({ x: (fromWhite ? file : 7 - file) * SQUARE, y: (fromWhite ? row : 7 - row) * SQUARE });
  /** @param {string} name */
  const named = (name) => at(name.charCodeAt(0) - 97, 8 - Number(name[1]));
  /** @param {string} kind @param {{x: number, y: number}} place */
  const tile = (kind, place) => svg("rect", { class: kind, width: SQUARE, height: SQUARE, ...place });
  const parts = [];
  for (let index = 0; index < 64; index++) {
    if ((index + (index >> 3)) % 2) parts.push(tile("dark", at(index & 7, index >> 3)));
  }
  for (const name of position.last_move?.match(/[a-h][1-8]/g) ?? []) parts.push(tile("moved", named(name)));
  if (position.checked_square) parts.push(tile("checked", named(position.checked_square)));
  position.board.split("/").forEach((rank, row) => {
    [...rank.replace(/\d/g, (gap) => " ".repeat(Number(gap)))].forEach((piece, file) => {
      const role = piece.toLowerCase();
      const side = piece === role ? "black" : "white";
      if (piece !== " ") parts.push(svg("use", { href: `#piece-${role}`, class: side, ...at(file, row) }));
    });
  });
  return [...parts, ...coordinates(fromWhite)];
}

/** @param {string} move in UCI notation @param {boolean} fromWhite */
function arrow(move, fromWhite) {
  /** @param {number} index of a square's name in the move */
  const centre = (index) => {
    const [file, row] = [move.charCodeAt(index) - 97, 8 - Number(move[index + 1])];
    return [file, row].map((step) => ((fromWhite ? step : 7 - step) + 0.5) * SQUARE);
  };
  const [[x, y], [toX, toY]] = [centre(0), centre(2)];
  const tip = Math.hypot(toX - x, toY - y);
  const angle = (Math.atan2(toY - y, toX - x) * 180) / Math.PI;
  // It is drawn pointing right, and then turned.
  const points = `8,-5 ${tip - 20},-5 ${tip - 20},-13 ${tip},0 ${tip - 20},13 ${tip - 20},5 8,5`;
  return svg("polygon", { class: "arrow", points, transform: `translate(${x} ${y}) rotate(${angle})`, "data-move": move });
}

export class Board {
  /** @param {any} info the game's players */
  constructor(info) {
    this.fromWhite = info.we_are_white;
    const us = this.player(info.account, info.rating, true);
    const them = this.player(info.opponent, info.opponent_rating, info.opponent_is_bot);
    /** White, then Black. */
    this.sides = this.fromWhite ? [us, them] : [them, us];
    this.squares = svg("svg", { class: "squares", viewBox: `0 0 ${8 * SQUARE} ${8 * SQUARE}`, role: "img" });
    this.share = html("div");
    this.caption = html("p", { class: "caption" });
    const bar = html("div", { class: `bar ${this.fromWhite ? "" : "flipped"}` }, this.share);
    this.element = html("article", { class: "board" }, them.row, html("div", { class: "field" }, this.squares, bar), us.row, this.caption);
  }

  /** @param {string} name @param {number | null} rating @param {boolean} isBot */
  player(name, rating, isBot) {
    const checks = html("span", { class: "checks", role: "img" }, html("i"), html("i"), html("i"));
    const clock = html("span", { class: "clock" });
    const label = html("span", { class: "name" }, isBot ? html("b", {}, "BOT ") : "", name, html("small", {}, ` ${rating ?? ""}`));
    return { checks, clock, row: html("div", { class: "player" }, label, checks, clock) };
  }

  /** @param {any} position @param {(string | false)[]} remarks */
  show(position, remarks) {
    if (this.position?.board !== position.board || this.position.ply !== position.ply) {
      this.squares.replaceChildren(...squares(position, this.fromWhite));
      this.squares.setAttribute("aria-label", `Position ${position.board}`);
    }
    this.position = position;
    this.sides.forEach(({ checks }, side) => {
      const label = `${position.checks[side]} of 3 checks given`;
      checks.setAttribute("aria-label", label);
      checks.title = label;
      [...checks.children].forEach((pip, index) => pip.classList.toggle("given", index < position.checks[side]));
    });
    this.share.style.height = `${100 * (position.expectation ?? 0.5)}%`;
    const evaluation = position.eval?.replace(/^\d/, "+$&").replace("-", "−") ?? "";
    this.caption.replaceChildren(html("strong", { title: "Evaluation, from White's side" }, evaluation), remarks.filter(Boolean).join(" · "));
    this.tick(null, 0);
  }

  /** @param {string | null} move in UCI notation, or null for no arrow */
  showArrow(move) {
    this.squares.querySelector(".arrow")?.remove();
    if (move) this.squares.append(arrow(move, this.fromWhite));
  }

  /** @param {boolean | null} whiteTicking @param {number} elapsed milliseconds since the position's clocks were read */
  tick(whiteTicking, elapsed) {
    this.sides.forEach(({ clock }, side) => {
      const [left, ticking] = [this.position.clocks_ms[side], whiteTicking === (side === 0)];
      clock.textContent = clockText(left === null || !ticking ? left : left - elapsed);
      clock.classList.toggle("ticking", ticking && left !== null);
    });
  }
}
