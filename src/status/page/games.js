// The list of stored games, with its filters and pages.
/** @import { GameList, StoredGame } from "./types.js" */
import { byId, html, load, signed, when } from "./dom.js";
import { endingWords } from "./endings.js";
import { openReplay } from "./replay.js";
import { failureText, render, showNotice, showText } from "./widgets.js";

const OUTCOMES = { win: "Won", draw: "Drew", loss: "Lost", void: "Void", playing: "" };

const filters = /** @type {HTMLFormElement} */ (byId("filters"));
const pageInput = /** @type {HTMLInputElement} */ (byId("page"));

const address = new URLSearchParams(location.search);
for (const field of filters.querySelectorAll("select, input")) {
  const input = /** @type {HTMLInputElement} */ (field);
  input.value = address.get(input.name) ?? "";
}

let page = Math.max(1, Math.floor(Number(address.get("page"))) || 1);
/** The same, unless a request is under way. */
let shownPage = 1;
let lastPage = 1;
let filterQuery = readFilters();
/** Only the answer to the latest request is shown. */
let latestRequest = 0;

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
  url.search = filterQuery;
  if (page > 1) url.searchParams.set("page", String(page));
  if (url.href !== location.href) history.replaceState(history.state, "", url);
}

/** @param {StoredGame} game */
function gameRow(game) {
  const { info, clock } = game;
  const moves = Math.ceil(info.plies / 2);
  const details = [info.we_are_white ? "White" : "Black", clock, endingWords(game), `${moves}\u00a0move${moves === 1 ? "" : "s"}`];
  if (info.in_arena) details.unshift("Arena");
  if (info.level !== null) details.unshift(`Level\u00a0${info.level}`);
  const link = html(
    "a",
    { href: `#${info.id}` },
    html("span", { class: `outcome ${info.outcome}` }, OUTCOMES[info.outcome]),
    html("span", { class: "name" }, info.opponent, html("small", {}, ` ${info.opponent_rating ?? ""}`)),
    html("span", { class: "change" }, signed(info.rating_change)),
    html("small", { class: "summary" }, details.join(" · ")),
    html("small", { class: "ended" }, when(info.ended_ms ?? info.started_ms)),
  );
  link.addEventListener("click", (event) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    openReplay(info.id);
  });
  return html("li", {}, link);
}

/** @param {GameList} list */
function showList({ games, skip, matching }) {
  const empty = filterQuery ? "No game matches." : "No finished game yet.";
  render(byId("games"), [games, empty], () =>
    games.length ? games.map(gameRow) : [html("li", { class: "empty" }, empty)],
  );
  const opponents = [...new Set(games.map((game) => game.info.opponent))];
  render(byId("opponents"), opponents, () => opponents.map((value) => html("option", { value })));

  byId("paging").hidden = matching === 0;
  showText(byId("range"), `${skip + 1}–${skip + games.length} of ${matching}`);
  showText(byId("last-page"), `of ${lastPage}`);
  pageInput.max = String(lastPage);
  if (document.activeElement !== pageInput) pageInput.value = String(page);
  byId("newer").toggleAttribute("disabled", page === 1);
  byId("older").toggleAttribute("disabled", page === lastPage);
}

/** If this fails, the games already listed stay. */
export async function refreshGames() {
  const request = ++latestRequest;
  try {
    /** @type {GameList} */
    const list = await load(`games?page=${page}&${filterQuery}`);
    if (request !== latestRequest) return;
    lastPage = Math.max(1, Math.ceil(list.matching / list.page_size));
    if (page > lastPage) {
      await turnTo(lastPage);
      return;
    }
    shownPage = page;
    rememberSelection();
    showList(list);
    showNotice(byId("games-notice"), "");
  } catch (error) {
    if (request !== latestRequest) return;
    page = shownPage;
    pageInput.value = String(page);
    showNotice(byId("games-notice"), `Cannot update this list: ${failureText(error)}.`);
  }
}

/** @param {number} wanted */
async function turnTo(wanted) {
  page = Math.max(1, Math.min(lastPage, Math.round(wanted)));
  pageInput.value = String(page);
  await refreshGames();
  byId("games").scrollTop = 0;
}

/** @param {Event} event */
function applyFilters(event) {
  event.preventDefault();
  if (readFilters() === filterQuery) return;
  filterQuery = readFilters();
  turnTo(1);
}

filters.addEventListener("input", applyFilters);
filters.addEventListener("submit", applyFilters);
pageInput.addEventListener("change", () => turnTo(Number(pageInput.value)));
byId("newer").addEventListener("click", () => turnTo(page - 1));
byId("older").addEventListener("click", () => turnTo(page + 1));
