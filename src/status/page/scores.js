// The last seven days, the score by colour, opponent and opening, the preferred lines, and the rivals.
/** @import { Tally } from "./types.js" */
import { byId, html, load, signed } from "./dom.js";
import { failureText, render, showNotice } from "./widgets.js";

/**
 * @typedef {object} Scores
 * @property {[string, Tally][]} by_color
 * @property {(Tally & {opponent: string, rating_change: number})[]} by_opponent
 * @property {(Tally & {color: string, opening: string})[]} by_opening
 * @property {{opponent: string, color: string, line: string}[]} preferred
 */

const panel = /** @type {HTMLDetailsElement} */ (byId("scores"));
const rivalsPanel = /** @type {HTMLDetailsElement} */ (byId("rivals"));

/** @param {string} color */
const asColor = (color) => (color === "white" ? "As White" : "As Black");

/** @param {string} title @param {[string, Tally, ...string[]][]} rows @param {...string} more titles of further columns */
function table(title, rows, ...more) {
  const heads = [title, "Won", "Drawn", "Lost", "Score", ...more].map((text) => html("th", { scope: "col" }, text));
  const body = rows.flatMap(([name, { wins, draws, losses }, ...rest]) => {
    const games = wins + draws + losses;
    if (games === 0) return [];
    const figures = [wins, draws, losses, `${Math.round((100 * (wins + draws / 2)) / games)}%`, ...rest];
    return [html("tr", {}, html("th", { scope: "row" }, name), ...figures.map((figure) => html("td", {}, String(figure))))];
  });
  return html("table", {}, html("thead", {}, html("tr", {}, ...heads)), html("tbody", {}, ...body));
}

/** @param {Scores} scores */
function draw({ by_color, by_opponent, by_opening, preferred }) {
  if (by_opponent.length === 0) return [html("p", { class: "empty" }, "No finished game at full strength yet.")];
  const lines = preferred.map(({ opponent, color, line }) =>
    html("li", { class: "note" }, html("small", {}, `${asColor(color)} against ${opponent}, thrice prefers`), line),
  );
  return [
    table("Colour", by_color.map(([color, tally]) => [asColor(color), tally])),
    table("Opponent", by_opponent.map((row) => [row.opponent, row, signed(row.rating_change)]), "Net"),
    table("Recent opening", by_opening.map((row) => [`${asColor(row.color)}: ${row.opening}`, row])),
    html("ol", { class: "list" }, ...lines),
  ];
}

/** @param {[string, string][]} rows a row without a label continues the one before it */
function drawWeek(rows) {
  if (rows.length === 0) return [html("dd", { class: "empty" }, "Nothing is stored yet.")];
  return rows.flatMap(([label, text]) => [label && html("dt", {}, label), html("dd", {}, text)]);
}

/** @param {{header: string[], rows: [boolean, string[]][]}} field each row says whether it is ours */
function drawRivals({ header, rows }) {
  const heads = header.map((text) => html("th", { scope: "col" }, text));
  const body = rows.map(([isUs, cells]) => html("tr", isUs ? { class: "us" } : {}, ...cells.map((cell) => html("td", {}, cell.replaceAll("`", "")))));
  return [html("thead", {}, html("tr", {}, ...heads)), html("tbody", {}, ...body)];
}

/** If this fails, what is shown stays. @template T @param {string} route @param {string} id @param {(data: T) => (Node | string)[]} drawing */
async function refreshPart(route, id, drawing) {
  try {
    render(byId(id), await load(route), drawing);
    showNotice(byId(`${route}-notice`), "");
  } catch (error) {
    showNotice(byId(`${route}-notice`), `Cannot update these figures: ${failureText(error)}.`);
  }
}

export const refreshWeek = () => refreshPart("week", "week", drawWeek);

/** The server replays many games for these, so they are asked for only while they are shown. */
export async function refreshScores() {
  if (panel.open) await refreshPart("scores", "score-tables", draw);
  if (rivalsPanel.open) await refreshPart("rivals", "rival-table", drawRivals);
}

panel.addEventListener("toggle", refreshScores);
rivalsPanel.addEventListener("toggle", refreshScores);
