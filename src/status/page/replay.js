// @ts-check
// Steps through a stored game in a dialog. The address's fragment names the game.
/** @import { MoveStats, Replay, Review, StoredGame } from "./types.js" */
import { Board } from "./board.js";
import { evaluationChart } from "./charts.js";
import { byId, html, load, when } from "./dom.js";
import { button, failureText, gameLink } from "./widgets.js";

const dialog = /** @type {HTMLDialogElement} */ (byId("replay"));

/** How to end "Won", "Lost" or "Drawn", by Lichess's status. @type {Record<string, string>} */
const CAUSES = {
  variantEnd: " by third check",
  mate: " by mate",
  resign: " by resignation",
  stalemate: " by stalemate",
  outoftime: " on time",
  draw: "",
};

/** @param {StoredGame} game */
function verdict({ info, ending }) {
  if (info.outcome === "playing") return "Not finished";
  if (info.outcome === "void") {
    if (info.ending === "unknownFinish") return "Result unknown";
    return info.ending === "aborted" ? "Aborted" : `Void: ${ending}`;
  }
  const result = { win: "Won", draw: "Drawn", loss: "Lost" }[info.outcome];
  return result + (CAUSES[info.ending ?? ""] ?? `: ${ending}`);
}

/** @param {MoveStats | undefined} stats of our move, if the last one was ours */
function remarks(stats) {
  if (!stats) return [];
  const { depth, think_ms, lag_ms } = stats;
  return [depth > 0 && `depth ${depth}`, `thought ${think_ms} ms`, lag_ms !== null && `lag ${lag_ms} ms`];
}

/** What the review found. A turning point is a button that goes there. @param {Review | null} review @param {(ply: number) => void} onPick */
function reviewLine(review, onPick) {
  const point = review?.turning_point;
  const line = html("p", { class: "review" });
  if (point) line.append(button(`Show the turning point: ${point.words}`, point.words, () => onPick(point.ply)));
  if (review?.summary && review.summary !== point?.words) line.append(html("small", {}, review.summary));
  if (review && !line.hasChildNodes()) line.append(html("small", {}, "No one move decided this game."));
  line.hidden = review === null;
  return line;
}

/** @param {string[]} moves @param {number | undefined} turningPly @param {(ply: number) => void} onPick */
function moveList(moves, turningPly, onPick) {
  const element = html("div", { class: "moves" });
  /** @type {HTMLElement[]} */
  const buttons = [];
  for (const [index, san] of moves.entries()) {
    const number = Math.floor(index / 2) + 1;
    if (index % 2 === 0) element.append(html("small", {}, `${number}.`));
    const move = button(`Move ${number}: ${san}`, san, () => onPick(index + 1));
    move.classList.toggle("turning", index === turningPly);
    buttons.push(move);
    element.append(move);
  }

  /** @param {number} ply */
  function point(ply) {
    element.querySelector(".current")?.classList.remove("current");
    const move = buttons[ply - 1];
    move?.classList.add("current");
    // Only the list scrolls. `scrollIntoView` would also move the board off a small screen.
    element.scrollTop = move ? move.offsetTop - (element.clientHeight - move.offsetHeight) / 2 : 0;
  }
  return { element, point };
}

/** @param {string} title @param {string} subtitle @param {...Node} parts */
function showDialog(title, subtitle, ...parts) {
  const heading = html("div", {}, html("h2", {}, title), html("small", {}, subtitle));
  const close = button("Close", "×", () => dialog.close());
  dialog.replaceChildren(html("header", {}, heading, close), ...parts);
  dialog.onkeydown = null;
  if (!dialog.open) dialog.showModal();
}

/** @param {Replay} replay */
function showReplay({ game, positions, moves, stats, review }) {
  const { info } = game;
  const board = new Board(info);
  const turningPoint = review?.turning_point;
  const chart = evaluationChart(positions, turningPoint?.ply, show);
  const list = moveList(moves, turningPoint?.ply, show);
  let current = 0;

  /** @param {number} ply */
  function show(ply) {
    current = Math.max(0, Math.min(moves.length, ply));
    board.show(positions[current], remarks(stats.find((move) => move.ply === current - 1)));
    // Before the move, and beside it once it is played.
    const isNear = turningPoint && [turningPoint.ply, turningPoint.ply + 1].includes(current);
    board.showArrow(isNear ? turningPoint.better : null);
    chart.point(current);
    list.point(current);
  }

  const steps = [
    { label: "First position", text: "«", key: "Home", take: () => show(0) },
    { label: "Previous move", text: "‹", key: "ArrowLeft", take: () => show(current - 1) },
    { label: "Next move", text: "›", key: "ArrowRight", take: () => show(current + 1) },
    { label: "Last position", text: "»", key: "End", take: () => show(moves.length) },
  ];
  const pgn = { href: `page/games/${encodeURIComponent(info.id)}/pgn`, download: `${info.id}.pgn` };
  const details = html(
    "div",
    { class: "details" },
    html("div", { class: "steps" }, ...steps.map((step) => button(step.label, step.text, step.take))),
    reviewLine(review, show),
    chart.graph,
    list.element,
    html("p", { class: "links" }, html("a", pgn, "Download PGN"), gameLink(info.url, "Open on Lichess")),
  );
  const level = info.level === null ? "" : ` · level ${info.level}`;
  const subtitle = `${game.clock} ${info.rated ? "rated" : "casual"}${level} · ${when(info.ended_ms ?? info.started_ms)}`;
  showDialog(verdict(game), subtitle, board.element, details);
  dialog.onkeydown = (event) => {
    const step = steps.find(({ key }) => key === event.key);
    // Alt and an arrow is the browser's Back or Forward.
    if (!step || event.altKey || event.metaKey) return;
    event.preventDefault();
    step.take();
  };
  show(moves.length);
}

export async function followAddress() {
  const { hash } = location;
  if (!hash) {
    dialog.close();
    return;
  }
  try {
    /** @type {Replay} */
    const replay = await load(`games/${encodeURIComponent(hash.slice(1))}`);
    if (location.hash === hash) showReplay(replay);
  } catch (error) {
    if (location.hash === hash) showDialog("Cannot show this game", failureText(error));
  }
}

/** Adds one entry to the browser's history, which closing the dialog takes back. @param {string} id */
export function openReplay(id) {
  if (location.hash) history.replaceState(history.state, "", `#${id}`);
  else history.pushState({ openedFromList: true }, "", `#${id}`);
  followAddress();
}

dialog.addEventListener("close", () => {
  if (!location.hash) return;
  if (history.state?.openedFromList) history.back();
  else history.replaceState(null, "", location.pathname);
});
