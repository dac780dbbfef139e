// The pieces, each drawn in a square of 45 units.
import { svg } from "./dom.js";

const PLINTH = "M11 39v-2.2q0-2.3 2.5-2.3h18q2.5 0 2.5 2.3V39z";

/** Filled outlines from back to front, and the lines drawn over them. @type {Record<string, {shapes: string[], lines: string}>} */
const DRAWINGS = {
  p: {
    shapes: [
      "M12.5 39v-1.5c0-3.5 6.5-5 7.3-14.5h5.4c.8 9.5 7.3 11 7.3 14.5V39z",
      "M22.5 9.5a5.2 5.2 0 1 0 .01 0z",
      "M18.3 19.7h8.4a1.7 1.7 0 0 1 0 3.4h-8.4a1.7 1.7 0 0 1 0-3.4z",
    ],
    lines: "",
  },
  r: {
    shapes: ["M13.5 34.5l2-3.5 1-13.5-4-3V8H17v3.2h3.2V8h4.6v3.2H28V8h4.5v6.5l-4 3 1 13.5 2 3.5z", PLINTH],
    lines: "M17.3 17.5h10.4M16.3 31h12.4M14 34.5h17",
  },
  n: {
    shapes: [
      "M14 34.5c.3-6 6.5-7.5 8-13.5-2 1.8-4.8 1.8-6.8 3.3-1.3 1-1.7 2.9-3.4 2.9-1.9 0-4.3-1.7-4.3-3.7 0-2.5 3.8-6 5.2-9.5.7-1.8 1.8-3 3.3-3.8l-.5-4.7 4 3.2 2-3.2 1.5 3.7c9 1.3 12.5 11 9.5 25.3z",
      PLINTH,
    ],
    lines: "M16.3 15.2l-.9 1.2M10.5 23.3l.3-.4M24.5 12.5c5 2.3 6.5 9 5.3 18M14 34.5h17",
  },
  b: {
    shapes: [
      "M15 34.5l2.8-4.5c-6.3-5.5-2.5-13.5 4.7-19.5 7.2 6 11 14 4.7 19.5l2.8 4.5z",
      "M22.5 5.5a2.5 2.5 0 1 0 .01 0z",
      PLINTH,
    ],
    lines: "M26 16l-4.2 6.5M18.5 30h8M14 34.5h17",
  },
  q: {
    shapes: [
      "M13.5 34.5l-.7-5L7 14.5l7.7 8.5-.4-13 5.7 12 2.5-13.5L25 22l5.7-12-.4 13 7.7-8.5-5.8 15-.7 5z",
      "M6.5 11.2a2 2 0 1 0 .01 0zM14.2 7a2 2 0 1 0 .01 0zM22.5 5.2a2 2 0 1 0 .01 0zM30.8 7a2 2 0 1 0 .01 0zM38.5 11.2a2 2 0 1 0 .01 0z",
      PLINTH,
    ],
    lines: "M14 29.7q8.5-2.4 17 0M14 34.5h17",
  },
  k: {
    shapes: [
      "M21.2 4h2.6v2.7h2.7v2.6h-2.7V15h-2.6V9.3h-2.7V6.7h2.7z",
      "M22.5 12.5c4.5 0 5 5.5 0 12-5-6.5-4.5-12 0-12z",
      "M13.5 34.5l-.5-5C3.5 23.5 6.5 16 12.8 16c4.5 0 8 3.5 9.7 7.5 1.7-4 5.2-7.5 9.7-7.5 6.3 0 9.3 7.5-.2 13.5l-.5 5z",
      PLINTH,
    ],
    lines: "M22.5 24v4M14 29.7q8.5-2.4 17 0M14 34.5h17",
  },
};

/** By letter, in lower case. @type {Record<string, string>} */
export const ROLE_NAMES = { p: "pawn", r: "rook", n: "knight", b: "bishop", q: "queen", k: "king" };

/** @param {string} piece its letter in a FEN */
export const isWhite = (piece) => piece !== piece.toLowerCase();

/** @param {string} piece its letter in a FEN */
export function drawPiece(piece) {
  const { shapes, lines } = DRAWINGS[piece.toLowerCase()];
  const attributes = { class: `piece ${isWhite(piece) ? "white" : "black"}`, "data-piece": piece };
  return svg("g", attributes, ...shapes.map((d) => svg("path", { d })), svg("path", { class: "detail", d: lines }));
}

/** The pieces' letters by square. @param {string} board the first field of a FEN */
export function piecesOn(board) {
  /** @type {Map<string, string>} */
  const pieces = new Map();
  for (const [row, rank] of board.split("/").entries()) {
    const letters = rank.replace(/\d/g, (gap) => " ".repeat(Number(gap)));
    for (const [file, piece] of [...letters].entries()) {
      if (piece !== " ") pieces.set(`${"abcdefgh"[file]}${8 - row}`, piece);
    }
  }
  return pieces;
}
