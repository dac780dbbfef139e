// Why no game is running, how the arenas stand, which challenges were declined, and what went wrong.
/** @import { Arena, Decline, Idle, Problem } from "./types.js" */
import { byId, html, when } from "./dom.js";
import { render } from "./widgets.js";

/** @param {Idle | null} idle null while a live game is running, or if the bot's state is not known */
export function showIdle(idle) {
  byId("idle").hidden = idle === null;
  if (idle === null) return;
  // The times are worked out afresh for each snapshot, and differ in their last digits.
  const resting = idle.resting.map((bot) => `${bot.user} until ${when(bot.until_ms)} (${bot.why})`);
  render(byId("idle"), [idle.text, resting], () => [
    html("p", {}, `No live game: ${idle.text.replaceAll("`", "")}.`),
    resting.length ? html("small", {}, `Resting: ${resting.join(" · ")}`) : "",
  ]);
}

/** @param {Decline} decline */
function declineRow({ at_ms, challenger, rule, values, told }) {
  const heading = html("small", {}, `${when(at_ms)} · ${challenger} was told “${told}”`);
  return html("li", { class: "note" }, heading, `${rule}: ${values.replaceAll("`", "")}`);
}

/** @param {Problem} problem */
function problemRow({ at_ms, is_error, text, ongoing, over_at_ms }) {
  let kind = is_error ? "problem error" : "problem";
  let state = ongoing ? " · still going on" : "";
  if (over_at_ms !== null) {
    kind = "problem over";
    state = ` · over since ${when(over_at_ms)}`;
  }
  return html("li", { class: kind }, html("small", {}, when(at_ms), state), text);
}

/** @template T @param {string} id @param {T[]} entries @param {(entry: T) => HTMLElement} row */
function showList(id, entries, row) {
  render(byId(id), entries, () =>
    entries.length ? entries.map(row) : [html("li", { class: "empty" }, "None since the start.")],
  );
}

/** @param {Arena} arena */
function arenaRow({ id, text, starts_at_ms }) {
  const start = starts_at_ms === null ? "" : ` · starts ${when(starts_at_ms)}`;
  return html("li", { class: "note" }, html("small", {}, id, start), text.replaceAll("`", ""));
}

/** @param {Arena[]} arenas */
export function showArenas(arenas) {
  byId("arenas").hidden = arenas.length === 0;
  showList("arena-list", arenas, arenaRow);
}

/** @param {Decline[]} declines */
export function showDeclines(declines) {
  showList("declines", declines, declineRow);
}

/** @param {Problem[]} problems */
export function showProblems(problems) {
  showList("problems", problems, problemRow);
}
