// Ties the board, the panel and the server together.
/** @import { Position, Replay } from "../page/types.js" */
/** @import { Action, Game } from "./types.js" */
import { Board } from "../page/board.js";
import { byId, html, load } from "../page/dom.js";
import { Viewer } from "../page/viewer.js";
import { failureText, iconButton, showNotice } from "../page/widgets.js";
import { Connection } from "./connection.js";
import { asGame, prepareEarlierGames } from "./earlier.js";
import { MoveInput } from "./move-input.js";
import { nextLevel, prepareResign, showPanel } from "./panel.js";
import { followStoredGame, retryPath, showReview } from "./review.js";
import { chosenLevel, closeSetup, openSetup, prepareSetup, rememberChoices } from "./setup.js";
import { news, offerNews, strengthWords } from "./words.js";

const CLOCK_INTERVAL = 100;
const SENTENCES_KEPT = 6;
const FLIP_ICON = "M6 17V3L2.5 6.5M6 3l3.5 3.5M14 3v14l-3.5-3.5M14 17l3.5-3.5";
/** @type {Position} */
const START = {
  board: "rnbqkbnr/pppppppp/8/8/8/8/PPPPPPPP/RNBQKBNR",
  ply: 0,
  last_move: null,
  checked_square: null,
  checks: [0, 0],
  clocks_ms: [null, null],
  eval: null,
  expectation: null,
};

/** The one on the board. Undefined until the server has answered. @type {Game | null | undefined} */
let game;
/** The id of the server's game, which is on the board unless an earlier one is. @type {string | undefined} */
let serversId;
/** The bot's record of the game, once it is over. @type {Replay | null} */
let stored = null;
/** A piece that was dragged is already there, and must not slide there again. */
let slides = true;
let clockTimer = 0;

const moveBox = /** @type {HTMLInputElement} */ (byId("move"));
const chatBox = /** @type {HTMLInputElement} */ (byId("chat-line"));
const board = new Board();
const viewer = new Viewer(board, () => {
  input.refresh();
  showReview(game ?? null, stored, viewer);
  showClocks();
});
const input = new MoveInput(viewer, {
  onNotice: notify,
  onMove(move, wasDragged) {
    if (!game) return;
    slides = !wasDragged;
    attempt(connection.move(game, move));
    slides = true;
  },
});
const connection = new Connection(showServersGame, (isUp) => {
  notify(isUp ? "" : "thrice is not answering. If you have stopped it, run “thrice play” again.");
});

/** @param {string} text "" for none */
function notify(text) {
  showNotice(byId("notice"), text);
}

/** For a screen reader. @param {string[]} sentences */
function announce(sentences) {
  const announcer = byId("announcer");
  announcer.append(...sentences.map((sentence) => html("span", {}, `${sentence} `)));
  while (announcer.children.length > SENTENCES_KEPT) announcer.firstElementChild?.remove();
}

/** @param {Promise<void>} request */
async function attempt(request) {
  notify("");
  try {
    await request;
  } catch (error) {
    notify(`That did not work: ${failureText(error)}.`);
  }
}

/** @param {Action} action */
function act(action) {
  if (game) attempt(connection.act(game, action));
}

function showClocks() {
  clearTimeout(clockTimer);
  const elapsed = performance.now() - connection.readAt;
  const then = viewer.isAtEnd ? null : stored?.positions[viewer.ply]?.clocks_ms;
  board.showClocks((game?.clock && then) || game?.clocks_ms || START.clocks_ms, game?.white_ticking, elapsed);
  if (!game || game.white_ticking === null) return;
  const left = game.clocks_ms[game.white_ticking ? 0 : 1] ?? Infinity;
  // A move may have crossed the call, which is then refused.
  if (elapsed > left) connection.act(game, "call_flag").catch(() => {});
  else clockTimer = setTimeout(showClocks, CLOCK_INTERVAL);
}

function showMoves() {
  const { review = null, lines = [], is_being_reviewed = false } = stored ?? {};
  viewer.load({ positions: game?.positions ?? [START], moves: game?.moves ?? [], review, lines, is_being_reviewed }, slides);
}

/** @param {Game | null} next */
function showPlayers(next) {
  const person = { name: "You", note: next?.is_retry ? "trying again" : "", isBot: false };
  const thrice = { name: "thrice", note: next ? strengthWords(next) : "", isBot: false };
  board.showPlayers(next?.person_is_white === false ? [thrice, person] : [person, thrice]);
}

/** @param {Game | null} next */
function sitDown(next) {
  board.turn(next?.person_is_white ?? true);
  stored = null;
  moveBox.value = "";
  if (next) closeSetup();
  else openSetup();
}

/** @param {Game} finished */
function awaitReview({ id }) {
  followStoredGame(
    id,
    () => game?.id === id,
    (replay) => {
      stored = replay;
      showMoves();
    },
  );
}

/** The controls that had the focus are gone. @param {Game} next */
function moveFocus(next) {
  // On a touch screen, the keyboard would cover the board.
  const canType = next.ending === null && !matchMedia("(pointer: coarse)").matches;
  (canType ? moveBox : byId("state")).focus({ preventScroll: true });
  scrollTo(0, 0);
}

/** @param {Game | null} next */
function showGame(next) {
  const before = game;
  game = next;
  const isNew = before === undefined || before?.id !== next?.id;
  const isNewStage = isNew || before?.ending !== next?.ending;
  if (isNew) sitDown(next);
  if (isNewStage) notify("");
  showPlayers(next);
  showPanel(next);
  showMoves();
  if (next) {
    announce(news(before ?? null, next));
    const aboutOffers = offerNews(before ?? null, next);
    if (aboutOffers) notify(aboutOffers);
    if (isNewStage) moveFocus(next);
    if (isNewStage && next.ending !== null) awaitReview(next);
  }
  if (isNewStage) viewer.goTo(Infinity);
  input.follow(next);
}

/** An earlier game stays on the board until another begins. @param {Game | null} next */
function showServersGame(next) {
  const isFirstNews = game === undefined;
  const isEarlierShown = game && game.id !== serversId;
  const hasBegun = next !== null && next.id !== serversId;
  serversId = next?.id;
  if (!isEarlierShown || hasBegun) showGame(next);
  // A restart has stopped its clocks, until the person can see them.
  if (next?.is_paused) connection.act(next, "resume").catch(() => {});
  // A link to an earlier game may be opened in a new tab.
  if (isFirstNews && location.hash) attempt(showEarlierGame(location.hash.slice(1)));
}

/** @param {string} id */
async function showEarlierGame(id) {
  const replay = await load(`games/${id}`);
  if (game?.ending !== null) showGame(asGame(replay));
}

/** With the colours swapped. @param {string | null | undefined} level */
function rematch(level) {
  if (!game || !level) return;
  rememberChoices({ level });
  attempt(connection.start({ level, color: game.person_is_white ? "black" : "white", clock: game.clock }));
}

function tryAgain() {
  if (!game) return;
  const moves = retryPath(game, viewer).positions.flatMap((position) => position.last_move ?? []);
  const color = game.person_is_white ? "white" : "black";
  attempt(connection.start({ level: game.level, color, clock: null, retry_after: moves.join(" ") }));
}

/** Trying again is played at a fixed level, even by somebody who has chosen `auto`. */
function rematchLevel() {
  return game?.is_retry && chosenLevel() === "auto" ? "auto" : game?.level_choice;
}

function flip() {
  board.turn(!board.squares.fromWhite);
  showMoves();
}

/** @param {KeyboardEvent} event */
function onKey(event) {
  const isInText = event.target instanceof HTMLInputElement && event.target.value !== "";
  if (document.querySelector("dialog[open]") || event.ctrlKey || event.altKey || event.metaKey) return;
  if (event.key === "Escape") {
    moveBox.value = "";
    input.dismiss();
  } else if (/^[a-z0]$/i.test(event.key)) {
    if (event.target !== chatBox) moveBox.focus({ preventScroll: true });
  } else if (!isInText) {
    viewer.onKey(event);
  }
}

/** @param {HTMLInputElement} box @param {(text: string) => boolean} take returns whether the box may be emptied */
function onEnter(box, take) {
  box.form?.addEventListener("submit", (event) => {
    event.preventDefault();
    const text = box.value.trim();
    if (text && take(text)) box.value = "";
    else box.select();
  });
}

viewer.stepButtons.prepend(iconButton("Flip the board", FLIP_ICON, flip));
byId("seat").append(board.element);
byId("review").prepend(viewer.explanation);
byId("review").append(viewer.graph);
byId("review").before(viewer.stepButtons);
byId("review").after(viewer.moveList, viewer.mistakeList);

prepareEarlierGames((id) => attempt(showEarlierGame(id)));
prepareSetup((wanted) => attempt(connection.start(wanted)));
prepareResign(() => act("resign"));
byId("takeback").addEventListener("click", () => act("ask_takeback"));
byId("draw").addEventListener("click", () => {
  if (game) attempt(connection.offerDraw(game));
});
byId("rematch").addEventListener("click", () => rematch(rematchLevel()));
byId("next-level").addEventListener("click", () => rematch(nextLevel(game ?? null)));
byId("new-game").addEventListener("click", openSetup);
byId("try-again").addEventListener("click", tryAgain);
onEnter(moveBox, (text) => input.enter(text));
onEnter(chatBox, (say) => {
  act({ say });
  return true;
});
document.addEventListener("keydown", onKey);
connection.follow();
