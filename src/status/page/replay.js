// Steps through a stored game in a dialog. The address's fragment names the game.
/** @import { MoveStats, Replay } from "./types.js" */
import { Board } from "./board.js";
import { byId, html, load, when } from "./dom.js";
import { resultWords } from "./endings.js";
import { Viewer, isSettled } from "./viewer.js";
import { button, failureText, focusLink, outsideLink, showText } from "./widgets.js";

/** While the game's result or review is still to come. */
const REFRESH_INTERVAL = 1500;

const dialog = /** @type {HTMLDialogElement} */ (byId("replay"));
const title = html("h2");
const subtitle = html("small");
const header = html("header", {}, html("div", {}, title, subtitle), button("Close", "×", () => dialog.close()));

/** @type {ReplayView | null} */
let shown = null;
let refreshTimer = 0;

/** @param {MoveStats | undefined} stats of our move, if the last one was ours */
function remarks(stats) {
  if (!stats) return [];
  const { depth, think_ms, lag_ms } = stats;
  return [depth > 0 && `depth ${depth}`, `thought ${think_ms} ms`, lag_ms !== null && `lag ${lag_ms} ms`];
}

class ReplayView {
  /** @param {Replay} replay */
  constructor(replay) {
    const { info } = replay.game;
    this.id = info.id;
    this.replay = replay;
    this.board = Board.of(info);
    this.viewer = new Viewer(this.board, () => this.showMoveDetails());
    const { stepButtons, moveList, explanation, graph, mistakeList } = this.viewer;
    const pgn = { href: `page/games/${encodeURIComponent(info.id)}/pgn`, download: `${info.id}.pgn` };
    const links = html("p", { class: "links" }, html("a", pgn, "Download PGN"), outsideLink(info.url, "Open on Lichess"));
    this.details = html("div", { class: "details" }, stepButtons, explanation, moveList, graph, mistakeList, links);
  }

  showMoveDetails() {
    const { ply, place } = this.viewer;
    const stats = this.replay.stats.find((move) => move.ply === ply - 1);
    this.board.showCaption(place?.steps ? [`the ${place.kind} line`] : remarks(stats));
    this.board.showClocks(this.replay.positions[ply].clocks_ms);
  }

  /** @param {Replay} replay */
  show(replay) {
    const { info, clock } = replay.game;
    const level = info.level === null ? "" : ` · level ${info.level}`;
    showText(title, resultWords(replay.game));
    showText(subtitle, `${clock} ${info.rated ? "rated" : "casual"}${info.in_arena ? " arena game" : ""}${level} · ${when(info.ended_ms ?? info.started_ms)}`);
    this.replay = replay;
    const { why_lost, review } = replay;
    const ownReview = why_lost ? { mistakes: [], graph: [], ...review, summary: why_lost, turning_point: null } : review;
    this.viewer.load({ ...replay, review: ownReview });
  }
}

/** @param {...Node} parts */
function openDialog(...parts) {
  dialog.replaceChildren(header, ...parts);
  if (!dialog.open) dialog.showModal();
}

/** @param {Replay} replay */
function showReplay(replay) {
  if (shown?.id !== replay.game.info.id) {
    shown = new ReplayView(replay);
    openDialog(shown.board.element, shown.details);
  }
  shown.show(replay);
}

/** @param {unknown} error */
function showFailure(error) {
  shown = null;
  showText(title, "Cannot show this game");
  showText(subtitle, failureText(error));
  if (!dialog.open || dialog.children.length > 1) openDialog();
}

function refreshSoon() {
  clearTimeout(refreshTimer);
  refreshTimer = setTimeout(followAddress, REFRESH_INTERVAL);
}

export async function followAddress() {
  const id = location.hash.slice(1);
  if (!id) {
    dialog.close();
    return;
  }
  const isStillWanted = () => location.hash === `#${id}`;
  try {
    /** @type {Replay} */
    const replay = await load(`games/${encodeURIComponent(id)}`);
    if (!isStillWanted()) return;
    showReplay(replay);
    if (!isSettled(replay)) refreshSoon();
  } catch (error) {
    if (!isStillWanted()) return;
    if (shown?.id !== id) showFailure(error);
    refreshSoon();
  }
}

/** Adds one entry to the browser's history, which closing the dialog takes back. @param {string} id */
export function openReplay(id) {
  if (location.hash) history.replaceState(history.state, "", `#${id}`);
  else history.pushState({ openedFromList: true }, "", `#${id}`);
  followAddress();
}

// On the document, because a click or a redraw can take the focus out of the dialog.
document.addEventListener("keydown", (event) => shown?.viewer.onKey(event));

dialog.addEventListener("close", () => {
  // The event comes a moment late, when another game may have been opened.
  if (dialog.open) return;
  if (shown) focusLink(byId("games"), `#${shown.id}`);
  shown = null;
  if (!location.hash) return;
  if (history.state?.openedFromList) history.back();
  else history.replaceState(null, "", location.pathname + location.search);
});
