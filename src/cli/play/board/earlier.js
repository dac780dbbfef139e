// The dialog that lists the games played earlier, and such a game as the board shows it.
/** @import { Replay, StoredGame } from "../page/types.js" */
/** @import { Game } from "./types.js" */
import { byId } from "../page/dom.js";
import { GameList } from "../page/game-list.js";
import { levelName } from "./words.js";

const PERSON_TRYING_AGAIN = "Guest-again";
/** The person's outcome, by thrice's. @type {Record<string, string>} */
const OPPOSITES = { win: "loss", loss: "win" };

const dialog = /** @type {HTMLDialogElement} */ (byId("earlier"));

/** @param {StoredGame} game */
function describe({ info, clock, ending }) {
  const isRetry = info.opponent === PERSON_TRYING_AGAIN;
  return {
    outcome: OPPOSITES[info.outcome] ?? info.outcome,
    name: `thrice, ${levelName(String(info.level ?? "max"))}`,
    details: [isRetry && "Tried again", info.we_are_white ? "Black" : "White", info.initial_seconds !== null && clock, ending],
  };
}

/** @param {Replay} replay @returns {Game} */
export function asGame({ game: { info }, positions, moves }) {
  const level = String(info.level ?? "max");
  return {
    id: info.id,
    level,
    level_choice: level,
    clock: info.initial_seconds === null ? null : { minutes: info.initial_seconds / 60, increment: info.increment_seconds },
    is_retry: info.opponent === PERSON_TRYING_AGAIN,
    person_is_white: !info.we_are_white,
    positions,
    moves,
    legal_moves: [],
    clocks_ms: positions[moves.length].clocks_ms,
    white_ticking: null,
    is_paused: false,
    ending: info.outcome === "void" ? "aborted" : (info.ending ?? "aborted"),
    person_won: info.outcome in OPPOSITES ? info.outcome === "loss" : null,
    draw_offered: false,
    takeback_asked: false,
    chat: [],
  };
}

/** @param {(id: string) => void} onOpen */
export function prepareEarlierGames(onOpen) {
  const list = new GameList(describe, (id) => {
    dialog.close();
    onOpen(id);
  });
  byId("close-earlier").addEventListener("click", () => dialog.close());
  byId("earlier-games").addEventListener("click", () => {
    dialog.showModal();
    list.turnTo(1);
  });
}
