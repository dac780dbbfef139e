// Keeps the page up to date.
/** @import { Live, Snapshot, Summary, Tally } from "./types.js" */
import { freezeBoards, showBoards, showJoining, tickClocks } from "./boards.js";
import { ratingChart } from "./charts.js";
import { byId, html, load, readJson, when } from "./dom.js";
import { refreshGames } from "./games.js";
import { showArenas, showDeclines, showIdle, showProblems } from "./reasons.js";
import { followAddress } from "./replay.js";
import { refreshScores, refreshWeek } from "./scores.js";
import { outsideLink, render, showNotice, showText } from "./widgets.js";

const LIVE_INTERVAL = 500;
const HISTORY_INTERVAL = 15000;
/** A game's save and its rating change follow a moment after its end. */
const HISTORY_INTERVAL_AFTER_GAME = 1500;
/** A bot that is working publishes its state far more often than this. */
const STALE_AGE = 10000;
const UNKNOWN = "–";

/** @type {Summary | null} */
let summary = null;
/** As the server last gave it. @type {number | null} */
let rating = null;
let historyDue = 0;
/** The running games' ids, as last shown. */
let runningIds = "";
/** The time of the state that is shown. @type {number | null} */
let knownAt = null;
/** The bot's last words, which stay after it has gone. @type {string | null} */
let exitReason = null;
/** When the bot last said that it was stopping as told, by `performance.now`. */
let stoppedAt = -Infinity;
/** When it last gave its state, likewise. */
let answeredAt = 0;

/** @param {"up" | "wary" | "down"} state @param {string} text */
function showPill(state, text) {
  byId("connection").className = `pill ${state}`;
  showText(byId("connection"), text);
}

/** @param {Live} live */
function showConnection({ bot, connection, problems }) {
  const suffix = bot.draining ? ", stopping" : bot.paused ? ", paused" : "";
  if (connection.state === "down") showPill("down", `Disconnected for ${connection.seconds} s${suffix}`);
  else if (connection.state === "starting") showPill("wary", `Connecting${suffix}`);
  else if ([...bot.games, ...bot.joining].some((game) => game.stream_failing)) showPill("wary", `A game's stream is failing${suffix}`);
  else if (problems.some((problem) => problem.ongoing)) showPill("wary", `Connected, with a problem${suffix}`);
  else showPill(suffix ? "wary" : "up", `Connected${suffix}`);
}

/** @param {Tally} tally */
const tallyText = ({ wins, draws, losses }) => `${wins} · ${draws} · ${losses}`;

/** Games at a level are scored apart. @param {Summary["by_level"]} byLevel */
function showLevels(byLevel) {
  const levels = Object.entries(byLevel);
  byId("levels").hidden = levels.length === 0;
  render(byId("level-scores"), levels, () =>
    levels.map(([level, tally]) => html("li", {}, html("span", {}, `Level ${level}`), tallyText(tally))),
  );
}

/** @param {Snapshot | null} bot null if its state is not known */
function showFigures(bot) {
  const total = summary?.total;
  const waiting = bot?.queued ? `, ${bot.queued} waiting` : "";
  const figures = [
    ["Rating", rating ?? summary?.ratings.at(-1)?.[1]],
    ["Won · drawn · lost", total && tallyText(total)],
    ["Slots in use", bot && `${bot.slots_used} of ${bot.slots}${waiting}`],
    ["Bot games left today", bot?.bot_games_left],
  ];
  render(byId("figures"), figures, () =>
    figures.map(([name, value]) => html("div", {}, html("dt", {}, `${name}`), html("dd", {}, `${value ?? UNKNOWN}`))),
  );
}

/** Marks what is left on the page as old. @param {string} reason */
function showStale(reason) {
  const text = exitReason ? "thrice has stopped" : reason;
  showPill("down", text);
  document.title = text;
  showNotice(byId("stale-notice"), knownAt === null ? "" : `This is how things stood at ${when(knownAt)}.`);
  showIdle(null);
  showFigures(null);
  freezeBoards();
}

function showStopped() {
  showStale("thrice has stopped");
  showPill("wary", "thrice has stopped");
  showNotice(byId("stale-notice"), "It was told to stop. This page goes on when it is started again.");
  showBoards([], 0);
  showJoining([]);
}

/** @param {Live} live */
function showLive(live) {
  const { bot, age_ms, problems, version } = live;
  const name = bot.account || "thrice";
  showText(byId("account"), name);
  showText(byId("version"), `thrice ${version}`);
  const running = bot.games.length + bot.joining.length;
  document.title = running ? `(${running}) ${name}` : name;
  showProblems(problems);
  showDeclines(bot.declines);
  showArenas(bot.arenas);
  render(byId("invitation"), bot.challenge_url, (url) => (url ? [outsideLink(url, `Challenge ${name} on Lichess`)] : []));
  showBoards(bot.games, age_ms);
  showJoining(bot.joining);
  rating = bot.rating;
  exitReason = bot.exit_reason;
  showNotice(byId("exit-reason"), exitReason ? `thrice has stopped: ${exitReason.replaceAll("`", "")}` : "");

  const isSignedIn = bot.slots > 0;
  if (isSignedIn) knownAt = Date.now() - age_ms;
  if (exitReason || (isSignedIn && age_ms > STALE_AGE)) {
    showStale("thrice has stopped responding");
    return;
  }
  showConnection(live);
  showNotice(byId("stale-notice"), "");
  showFigures(isSignedIn ? bot : null);
  showIdle(bot.idle);
}

async function refreshSummary() {
  try {
    /** @type {Summary} */
    const fresh = await load("history");
    summary = fresh;
    showLevels(fresh.by_level);
    render(byId("rating"), fresh.ratings, (ratings) => [ratingChart(ratings)]);
  } catch {
    // The last figures stay. The list of games reports the failure.
  }
}

/** @param {Live} live */
async function refreshHistoryIfDue({ bot }) {
  const ids = bot.games.map((game) => game.info.id).join();
  const gamesChanged = ids !== runningIds;
  runningIds = ids;
  if (!gamesChanged && performance.now() < historyDue) return;
  historyDue = performance.now() + (gamesChanged ? HISTORY_INTERVAL_AFTER_GAME : HISTORY_INTERVAL);
  await Promise.all([refreshSummary(), refreshGames(), refreshScores(), refreshWeek()]);
}

async function refresh() {
  try {
    /** @type {Live} */
    const live = await load("live");
    answeredAt = performance.now();
    showLive(live);
    // Not awaited: a slow database must not hold up the boards.
    refreshHistoryIfDue(live);
  } catch {
    if (answeredAt < stoppedAt + LIVE_INTERVAL) showStopped();
    else showStale("thrice is not answering");
    historyDue = 0;
  }
  setTimeout(refresh, document.hidden ? 10 * LIVE_INTERVAL : LIVE_INTERVAL);
}

/** The server answers as soon as it stops, which it may do between two refreshes. */
async function listenForStop() {
  try {
    if (!(await readJson(await fetch("page/stopped")))) {
      setTimeout(listenForStop);
      return;
    }
    stoppedAt = performance.now();
  } catch {
    // It crashed, or has already gone.
  }
  setTimeout(listenForStop, LIVE_INTERVAL);
}

addEventListener("hashchange", followAddress);
setInterval(tickClocks, 100);
refresh();
listenForStop();
followAddress();
