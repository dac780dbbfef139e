// Keeps the page up to date.
import { Board } from "./board.js";
import { ratingChart } from "./charts.js";
import { byId, html, load, signed, when } from "./dom.js";
import { followAddress } from "./replay.js";

const LIVE_INTERVAL = 500;
const HISTORY_INTERVAL = 15000;

/** @type {Map<string, {board: Board, whiteTicking: boolean | null, readAt: number}>} */
const boards = new Map();
/** What each part of the page last showed, so that text being read or selected is left alone. @type {Map<string, string>} */
const shown = new Map();
let stored = { games: [], ratings: [], total: null };
let historyDue = 0;

/** @template T @param {string} id @param {T} data @param {(data: T) => (Node | string)[]} draw */
function render(id, data, draw) {
  const key = JSON.stringify(data);
  if (shown.get(id) !== key) byId(id).replaceChildren(...draw(data));
  shown.set(id, key);
}

/** @param {string} state @param {string} text */
function showConnection(state, text) {
  byId("connection").className = `pill ${state}`;
  render("connection", text, () => [text]);
}

/** @param {any[]} games @param {number} age of their clocks, in milliseconds */
function showBoards(games, age) {
  for (const [id, { board }] of boards) {
    if (games.some((game) => game.info.id === id)) continue;
    board.element.remove();
    boards.delete(id);
    historyDue = 0;
  }
  for (const game of games) {
    const board = boards.get(game.info.id)?.board ?? new Board(game.info);
    if (!board.element.isConnected) byId("boards").append(board.element);
    board.show(game.position, [game.depth && `depth ${game.depth}`, `${game.clock} ${game.info.rated ? "rated" : "casual"}`, `lag ${game.lag_ms} ms`]);
    boards.set(game.info.id, { board, whiteTicking: game.white_ticking, readAt: performance.now() - age });
  }
  byId("idle").hidden = games.length > 0;
  tickClocks();
}

function tickClocks() {
  for (const { board, whiteTicking, readAt } of boards.values()) board.tick(whiteTicking, performance.now() - readAt);
}

/** @param {any} live */
function showLive({ bot, connection, age_ms, problems, version }) {
  const text = { up: "Connected", starting: "Connecting", down: `Disconnected for ${connection.seconds} s` }[connection.state];
  showConnection(connection.state, bot.draining ? `${text}, stopping` : text);
  render("account", bot.account || "thrice", (name) => [name]);
  render("version", version, () => [`thrice ${version}`]);
  document.title = `${bot.games.length ? `(${bot.games.length}) ` : ""}${bot.account || "thrice"}`;
  showBoards(bot.games, age_ms);
  const { total, ratings } = stored;
  const figures = [
    ["Rating", ratings.at(-1)?.[1] ?? "–"],
    ["Won · drawn · lost", total ? `${total.wins} · ${total.draws} · ${total.losses}` : "–"],
    ["Slots in use", `${bot.slots_used} of ${bot.slots}${bot.queued ? `, ${bot.queued} waiting` : ""}`],
    ["Bot games left today", bot.bot_games_left],
  ];
  render("figures", figures, () => figures.map(([name, value]) => html("div", {}, html("dt", {}, name), html("dd", {}, String(value)))));
  /** @param {any} problem */
  const row = (problem) => html("li", { class: problem.is_error ? "problem error" : "problem" }, html("small", {}, when(problem.at_ms)), problem.text);
  render("problems", problems, () => (problems.length ? problems.map(row) : [html("li", { class: "empty" }, "None since the start.")]));
}

/** @param {any} game */
function gameRow({ info, clock, ending }) {
  const summary = `${info.we_are_white ? "White" : "Black"} · ${clock} · ${ending} · ${Math.ceil(info.plies / 2)} moves`;
  const link = html(
    "a",
    { href: `#${info.id}` },
    html("span", { class: `outcome ${info.outcome}` }, { win: "Won", draw: "Drew", loss: "Lost" }[info.outcome] ?? "Void"),
    html("span", { class: "name" }, info.opponent, html("small", {}, ` ${info.opponent_rating ?? ""}`), html("small", { class: "below" }, summary)),
    html("span", { class: "aside" }, signed(info.rating_change), html("small", { class: "below" }, when(info.started_ms))),
  );
  return html("li", {}, link);
}

async function refreshHistory() {
  historyDue = performance.now() + HISTORY_INTERVAL;
  try {
    stored = { ...(await load("history")), ...(await load("games")) };
    render("games", stored.games, (games) => (games.length ? games.map(gameRow) : [html("li", { class: "empty" }, "No finished game yet.")]));
    render("rating", stored.ratings, (ratings) => [ratingChart(ratings)]);
  } catch (error) {
    render("games", error.message, (message) => [html("li", { class: "empty" }, message)]);
  }
}

async function refresh() {
  try {
    if (performance.now() >= historyDue) await refreshHistory();
    showLive(await load("live"));
  } catch {
    showConnection("down", "thrice is not answering");
    for (const entry of boards.values()) entry.whiteTicking = null;
  }
  setTimeout(refresh, document.hidden ? 10 * LIVE_INTERVAL : LIVE_INTERVAL);
}

addEventListener("hashchange", followAddress);
setInterval(tickClocks, 100);
refresh();
followAddress();
