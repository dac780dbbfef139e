// What the idle bot is studying, and how its book has changed.
/** @import { Snapshot, Study } from "./types.js" */
import { byId, html, when } from "./dom.js";
import { render, showText } from "./widgets.js";

/** @param {Study} study */
function activity({ purpose, line, waiting }) {
  return purpose === null ? `Study is waiting: ${waiting}.` : `Studying ${purpose}: ${line || "the start position"}`;
}

/** @param {Snapshot | null} bot null if its state is not known */
export function showStudy(bot) {
  const study = bot?.study;
  byId("study").hidden = !study;
  if (!study) return;
  showText(byId("study-activity"), activity(study));
  showText(byId("study-counts"), `Positions in the book: ${bot.book_positions} · searches since the start: ${study.searches}`);
  render(byId("book-changes"), study.changes, (changes) =>
    changes.map(({ at_ms, text }) => html("li", { class: "note" }, html("small", {}, when(at_ms)), text)),
  );
}
