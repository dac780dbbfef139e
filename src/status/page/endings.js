// How a stored game ended, in words, from thrice's side.
/** @import { StoredGame } from "./types.js" */

/** How to end "Won", "Lost" or "Drawn", by Lichess's status. @type {Record<string, string>} */
export const CAUSES = {
  variantEnd: " by third check",
  mate: " by mate",
  resign: " by resignation",
  stalemate: " by stalemate",
  outoftime: " on time",
  draw: "",
};

/** What the loser did, by Lichess's status. @type {Record<string, string>} */
const LOSER_FAULTS = { cheat: "was flagged for cheating", timeout: "left", noStart: "made no first move" };

/** A few words that say who was at fault, if anyone was. @param {StoredGame} game */
export function endingWords({ info, ending }) {
  const fault = LOSER_FAULTS[info.ending ?? ""];
  if (fault && info.outcome === "win") return `the opponent ${fault}`;
  if (fault && info.outcome === "loss") return `thrice ${fault}`;
  return ending;
}

/** @param {StoredGame} game */
export function resultWords(game) {
  const { outcome, ending } = game.info;
  if (outcome === "playing") return "Not finished";
  if (outcome === "void") {
    if (ending === "unknownFinish") return "Result unknown";
    return ending === "aborted" ? "Aborted" : `Void: ${game.ending}`;
  }
  const result = { win: "Won", draw: "Drawn", loss: "Lost" }[outcome];
  return result + (CAUSES[ending ?? ""] ?? `: ${endingWords(game)}`);
}
