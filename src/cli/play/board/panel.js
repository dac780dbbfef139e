// What stands beside the board: whose move it is, the buttons and the chat.
/** @import { Game } from "./types.js" */
import { byId, html } from "../page/dom.js";
import { showText } from "../page/widgets.js";
import { levelAbove } from "./setup.js";
import { isPerson, levelName, stateWords } from "./words.js";

let resignLabel = "";
/** The game whose chat is listed. @type {string | undefined} */
let chatOf;

/** What a win has earned, if anything. `auto` moves up by itself. @param {Game | null} game */
export function nextLevel(game) {
  if (!game?.person_won || game.is_retry || game.level_choice === "auto") return null;
  return levelAbove(game.level);
}

function disarmResign() {
  byId("resign").classList.remove("armed");
  showText(byId("resign"), resignLabel);
}

/** It takes two presses in a row, but one to abort. @param {() => void} onResign */
export function prepareResign(onResign) {
  const resign = byId("resign");
  resign.addEventListener("click", ({ detail: clicks }) => {
    // The second half of a double click confirms nothing.
    if (clicks > 1) return;
    if (resignLabel === "Abort" || resign.classList.contains("armed")) {
      disarmResign();
      onResign();
      return;
    }
    resign.classList.add("armed");
    showText(resign, "Resign?");
  });
  for (const kind of ["pointerdown", "focusin"]) {
    document.addEventListener(kind, (event) => {
      if (event.target !== resign) disarmResign();
    });
  }
}

/** @param {Game} game */
function showRunningActions(game) {
  const plies = game.moves.length;
  const hasMoved = plies >= (game.person_is_white ? 1 : 2);
  byId("takeback").toggleAttribute("disabled", !hasMoved);
  byId("draw").toggleAttribute("disabled", plies < 2);
  showText(byId("draw"), game.draw_offered ? "Offered…" : "Offer draw");
  const label = plies < 2 ? "Abort" : "Resign";
  if (label === resignLabel) return;
  resignLabel = label;
  disarmResign();
}

/** Lines are only ever added, so that a screen reader says each once. @param {Game | null} game */
function showChat(game) {
  const list = byId("chat-lines");
  if (chatOf !== game?.id) list.replaceChildren();
  chatOf = game?.id;
  for (const [author, text] of game?.chat.slice(list.children.length) ?? []) {
    list.append(html("li", {}, html("b", {}, isPerson(author) ? "You " : "thrice "), text));
    list.scrollTop = list.scrollHeight;
  }
}

/** @param {Game | null} game */
export function showPanel(game) {
  const isRunning = game?.ending === null;
  const state = game ? stateWords(game) : "Ready when you are";
  showText(byId("state"), state);
  byId("state").classList.toggle("won", game?.person_won === true);
  document.title = game ? `${state} · thrice` : "Play thrice";

  for (const id of ["running-actions", "move-form", "chat"]) byId(id).hidden = !isRunning;
  byId("finished-actions").hidden = isRunning;
  byId("rematch").hidden = game === null;
  const next = nextLevel(game);
  byId("next-level").hidden = next === null;
  if (next) showText(byId("next-level"), `Play ${levelName(next)}`);
  if (game && isRunning) showRunningActions(game);
  showChat(game);
}
