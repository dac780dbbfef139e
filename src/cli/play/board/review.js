// Waits for the bot's review of a finished game, and offers to try again from a position in it.
/** @import { Replay } from "../page/types.js" */
/** @import { Viewer } from "../page/viewer.js" */
/** @import { Game } from "./types.js" */
import { byId, load } from "../page/dom.js";
import { numberedMove } from "../page/line-panel.js";
import { isSettled } from "../page/viewer.js";
import { showText } from "../page/widgets.js";
import { isPersonsPly } from "./words.js";

const POLL_INTERVAL = 400;

/**
 * Gives the stored game each time that it is read, until it is complete or no longer wanted.
 * @param {string} id @param {() => boolean} isWanted @param {(replay: Replay) => void} onReplay
 */
export async function followStoredGame(id, isWanted, onReplay) {
  for (;;) {
    /** Null until the bot has saved it. @type {Replay | null} */
    const replay = await load(`games/${id}`).catch(() => null);
    if (!isWanted()) return;
    if (replay) onReplay(replay);
    if (replay && isSettled(replay)) return;
    await new Promise((resolve) => setTimeout(resolve, POLL_INTERVAL));
  }
}

/**
 * The way to "here", which is the position on the board. Where that cannot be played on from, it is
 * the turning point, or else the person's last move. A mistake of thrice's is there to be punished.
 * @param {Game} game @param {Viewer} viewer
 */
export function retryPath(game, viewer) {
  /** @param {number} ply */
  const upTo = (ply) => ({ moves: game.moves.slice(0, ply), positions: game.positions.slice(0, ply + 1) });
  /** @param {number} ply of a move */
  const personsTurnAt = (ply) => upTo(ply + Number(!isPersonsPly(game, ply)));
  const { path } = viewer;
  if (viewer.place?.steps === 0) return personsTurnAt(viewer.ply);
  const isOver = path.moves.at(-1)?.endsWith("#") || (viewer.isAtEnd && game.ending === "stalemate");
  if (!isOver) return path;
  const last = game.moves.length - 1;
  const mistake = viewer.place ? viewer.mistake : viewer.turningPoint;
  const fallback = mistake && personsTurnAt(mistake.ply);
  return fallback && fallback.moves.length <= last ? fallback : upTo(last - Number(!isPersonsPly(game, last)));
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
  const { moves } = retryPath(game, viewer);
  const ply = moves.length;
  const isOwnMove = isPersonsPly(game, ply) && ply < game.moves.length && moves.every((san, index) => san === game.moves[index]);
  const place = isOwnMove ? `before ${numberedMove(game.moves[ply], ply)}` : ply ? `after ${numberedMove(moves[ply - 1], ply - 1)}` : "the start";
  showText(byId("try-again-place"), `(${place})`);
}
