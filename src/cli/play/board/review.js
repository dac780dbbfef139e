// Waits for the bot's review of a finished game, and offers to try again from a position in it.
/** @import { Replay } from "../page/types.js" */
/** @import { Viewer } from "../page/viewer.js" */
/** @import { Game } from "./types.js" */
import { byId, load } from "../page/dom.js";
import { isSettled, numberedMove } from "../page/viewer.js";
import { showText } from "../page/widgets.js";
import { isPersonsPly } from "./words.js";

const POLL_INTERVAL = 400;

/**
 * Gives the stored game each time that it is read, until it is complete or no longer wanted.
 * @param {string} id @param {() => boolean} isWanted @param {(replay: Replay) => void} onReplay
 */
export async function followStoredGame(id, isWanted, onReplay) {
  for (;;) {
    await new Promise((resolve) => setTimeout(resolve, POLL_INTERVAL));
    /** Null until the bot has saved it. @type {Replay | null} */
    const replay = await load(`games/${id}`).catch(() => null);
    if (!isWanted()) return;
    if (replay) onReplay(replay);
    if (replay && isSettled(replay)) return;
  }
}

/**
 * Where "here" is: the position on the board, or at the game's end its turning point. The person
 * gets to mend a mistake of their own, and to punish one of thrice's.
 * @param {Game} game @param {Viewer} viewer @returns {number | null} moves played before it
 */
export function retryPly(game, viewer) {
  const mistake = viewer.isAtEnd ? viewer.turningPoint : viewer.mistake;
  const ply = mistake ? mistake.ply + Number(!isPersonsPly(game, mistake.ply)) : viewer.ply;
  const isPlayable = ply < game.moves.length || (mistake !== null && ["resign", "outoftime"].includes(game.ending ?? ""));
  return isPlayable ? ply : null;
}

/** @param {Game | null} game @param {Replay | null} stored @param {Viewer} viewer */
export function showReview(game, stored, viewer) {
  const isOver = game !== null && game.ending !== null;
  const pgn = /** @type {HTMLAnchorElement} */ (byId("pgn"));
  pgn.hidden = !stored || stored.game.info.outcome === "playing" || stored.moves.length === 0;
  byId("review").hidden = !isOver || game.ending === "aborted";
  if (!isOver) return;
  pgn.href = `page/games/${game.id}/pgn`;
  pgn.download = `thrice-${game.id}.pgn`;
  byId("reviewing").hidden = stored !== null && isSettled(stored);
  const ply = retryPly(game, viewer);
  byId("try-again").hidden = ply === null;
  if (ply === null) return;
  const isOwnMove = isPersonsPly(game, ply) && ply < game.moves.length;
  const place = isOwnMove || ply === 0 ? `before ${numberedMove(game.moves, ply)}` : `after ${numberedMove(game.moves, ply - 1)}`;
  showText(byId("try-again-place"), `(${place})`);
}
