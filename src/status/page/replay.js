// Steps through a stored game in a dialog. The address's fragment names the game.
import { Board } from "./board.js";
import { evaluationChart } from "./charts.js";
import { byId, html, load, when } from "./dom.js";

const dialog = byId("replay");

/** @param {string} label @param {string} text @param {() => void} onClick */
function button(label, text, onClick) {
  const element = html("button", { type: "button", "aria-label": label }, text);
  element.addEventListener("click", onClick);
  return element;
}

/** @param {any} replay */
function view({ game, positions, moves, stats }) {
  const { info } = game;
  const board = new Board(info);
  const chart = evaluationChart(positions, show);
  const moveButtons = moves.map((san, index) => button(`Move ${(index >> 1) + 1}: ${san}`, index % 2 ? san : `${index / 2 + 1}. ${san}`, () => show(index + 1)));
  let current = 0;

  /** @param {number} ply */
  function show(ply) {
    current = Math.max(0, Math.min(moves.length, ply));
    const ours = stats.find((move) => move.ply === current - 1);
    board.show(positions[current], ours ? [ours.depth > 0 && `depth ${ours.depth}`, `thought ${ours.think_ms} ms`, ours.lag_ms !== null && `lag ${ours.lag_ms} ms`] : []);
    chart.point(current);
    moveButtons.forEach((element, index) => element.classList.toggle("current", index === current - 1));
  }

  const steps = [
    ["First position", "«", "Home", () => 0],
    ["Previous move", "‹", "ArrowLeft", () => current - 1],
    ["Next move", "›", "ArrowRight", () => current + 1],
    ["Last position", "»", "End", () => moves.length],
  ];
  dialog.onkeydown = (event) => steps.filter(([, , key]) => key === event.key).forEach(([, , , ply]) => show(ply()));
  show(moves.length);

  const links = [html("a", { href: `page/games/${encodeURIComponent(info.id)}/pgn`, download: `${info.id}.pgn` }, "Download PGN")];
  if (/^https?:/.test(info.url)) links.push(html("a", { href: info.url, target: "_blank" }, "Open on Lichess"));
  const details = html(
    "div",
    { class: "details" },
    html("div", { class: "steps" }, ...steps.map(([label, text, , ply]) => button(label, text, () => show(ply())))),
    chart.graph,
    html("div", { class: "moves" }, ...moveButtons),
    html("p", { class: "links" }, ...links),
  );
  const title = `${game.result} by ${game.ending} · ${game.clock} ${info.rated ? "rated" : "casual"} · ${when(info.started_ms)}`;
  return { title, body: html("div", { class: "replay" }, board.element, details) };
}

export async function followAddress() {
  const id = location.hash.slice(1);
  if (!id) return dialog.close();
  const { title, body } = await load(`games/${encodeURIComponent(id)}`).then(view, (error) => ({ title: "Cannot show this game", body: error.message }));
  dialog.replaceChildren(html("header", {}, html("h2", {}, title), button("Close", "×", () => dialog.close())), body);
  if (!dialog.open) dialog.showModal();
}

dialog.addEventListener("close", () => history.replaceState(null, "", location.pathname));
