// The game in words, for the panel and for a screen reader.
/** @import { Game } from "./types.js" */
import { CAUSES } from "../page/endings.js";
import { ROLE_NAMES } from "../page/pieces.js";

/** @param {string} level "1" to "8", "auto" or "max" */
export const levelName = (level) => ({ auto: "auto", max: "full strength" })[level] ?? `level ${level}`;

/** @param {string} author of a line in the chat */
export const isPerson = (author) => author.startsWith("Guest");

/** @param {Game} game */
export function strengthWords(game) {
  return levelName(game.level) + (game.level_choice === "auto" ? " (auto)" : "");
}

/** Whether the person makes the move after `ply` others. @param {Game} game @param {number} ply */
export const isPersonsPly = (game, ply) => game.person_is_white === (ply % 2 === 0);

/** @param {Game} game */
export function stateWords(game) {
  if (game.ending === null) return isPersonsPly(game, game.moves.length) ? "Your move" : "thrice is thinking";
  if (game.ending === "aborted") return "Game aborted";
  const result = game.person_won === null ? "Drawn" : game.person_won ? "You won" : "thrice won";
  return result + (CAUSES[game.ending] ?? "");
}

/** Such as "knight takes f3". @param {string} san */
function spokenMove(san) {
  if (san.startsWith("O-O")) return san.startsWith("O-O-O") ? "castles queenside" : "castles kingside";
  const [, role = "p", origin, capture, to, promotion] = san.match(/^([KQRBN])?([a-h]?[1-8]?)(x?)([a-h][1-8])=?([QRBN])?/) ?? [];
  const becomes = promotion && `promotes to ${ROLE_NAMES[promotion.toLowerCase()]}`;
  return [ROLE_NAMES[role.toLowerCase()], origin, capture ? "takes" : "to", to, becomes].filter(Boolean).join(" ");
}

/** @param {Game} game @param {number} ply moves played before it */
function moveWords(game, ply) {
  const after = game.positions[ply + 1];
  const check = after.checked_square ? `, check ${after.checks[ply % 2]} of 3` : "";
  return `${isPersonsPly(game, ply) ? "You" : "thrice"}: ${spokenMove(game.moves[ply])}${check}.`;
}

/** What has happened, as sentences. @param {Game | null} before @param {Game} game */
export function news(before, game) {
  const plies = game.moves.length;
  if (before?.id !== game.id) {
    const sides = `You play ${game.person_is_white ? "White" : "Black"} against ${levelName(game.level)}.`;
    return [sides, ...(plies ? [moveWords(game, plies - 1)] : []), `${stateWords(game)}.`];
  }
  const sentences = [];
  if (plies < before.moves.length) sentences.push("Your move is taken back.");
  for (let ply = before.moves.length; ply < plies; ply++) sentences.push(moveWords(game, ply));
  if (game.ending !== before.ending) sentences.push(`${stateWords(game)}.`);
  return sentences;
}

/** What became of the person's offers, if that needs saying. @param {Game | null} before @param {Game} game */
export function offerNews(before, game) {
  if (before?.id !== game.id || game.ending !== null) return null;
  if (before.draw_offered && !game.draw_offered) return "thrice declines the draw.";
  const wasRefused = before.takeback_asked && !game.takeback_asked && game.moves.length >= before.moves.length;
  return wasRefused ? "thrice had just moved. Ask again to take back." : null;
}
