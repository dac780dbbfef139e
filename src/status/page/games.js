// The status page's list of stored games, with its filters.
/** @import { StoredGame } from "./types.js" */
import { byId, html } from "./dom.js";
import { endingWords } from "./endings.js";
import { GameList } from "./game-list.js";
import { openReplay } from "./replay.js";
import { render } from "./widgets.js";

const filters = /** @type {HTMLFormElement} */ (byId("filters"));
const list = new GameList(describe, openReplay);

/** @param {StoredGame} game */
function describe(game) {
  const { info, clock } = game;
  const level = info.level !== null && `Level\u00a0${info.level}`;
  const details = [level, info.in_arena && "Arena", info.we_are_white ? "White" : "Black", clock, endingWords(game)];
  return { outcome: info.outcome, name: info.opponent, details };
}

function readFilters() {
  const query = new URLSearchParams();
  for (const [name, value] of new FormData(filters)) {
    const text = String(value).trim().replace(/^@/, "");
    if (text) query.set(name, text);
  }
  return query.toString();
}

/** Keeps the filters and the page in the address, for a reload. */
function rememberSelection() {
  const url = new URL(location.href);
  url.search = list.query;
  if (list.page > 1) url.searchParams.set("page", String(list.page));
  if (url.href !== location.href) history.replaceState(history.state, "", url);
}

function recallSelection() {
  const address = new URLSearchParams(location.search);
  for (const field of filters.querySelectorAll("select, input")) {
    const input = /** @type {HTMLInputElement} */ (field);
    input.value = address.get(input.name) ?? "";
  }
  list.page = Math.max(1, Math.floor(Number(address.get("page"))) || 1);
  list.query = readFilters();
}

/** @param {Event} event */
function applyFilters(event) {
  event.preventDefault();
  if (readFilters() === list.query) return;
  list.query = readFilters();
  list.turnTo(1);
}

export const refreshGames = () => list.refresh();

list.onShown = (games) => {
  rememberSelection();
  const opponents = [...new Set(games.map((game) => game.info.opponent))];
  render(byId("opponents"), opponents, () => opponents.map((value) => html("option", { value })));
};
recallSelection();
filters.addEventListener("input", applyFilters);
filters.addEventListener("submit", applyFilters);
