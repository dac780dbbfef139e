// The dialog that sets up a game, with the person's score at each level.
/** @import { Summary, Tally } from "../page/types.js" */
/** @import { NewGame } from "./types.js" */
import { byId, html, load } from "../page/dom.js";
import { showText } from "../page/widgets.js";

const EASY_LEVEL = "2";
const STORAGE_KEY = "thrice-setup";
/** Pairs of a level and what to expect, easiest first. */
const LEVELS = [
  ["1", "For a first game. It may even miss a win."],
  ["2", "Easy. It misses most of your threats."],
  ["3", "It sees simple captures and checks."],
  ["4", "It sees most captures and checks."],
  ["5", "It sees tactics, but no quiet threat."],
  ["6", "Hard. It looks a few moves ahead."],
  ["7", "Very hard."],
  ["8", "For masters."],
  ["max", "Full strength."],
  ["auto", "A level up when you win, and down when you lose."],
];
/** @type {Record<string, string>} */
const LABELS = { max: "Full", auto: "Auto" };

const dialog = /** @type {HTMLDialogElement} */ (byId("setup"));
const form = /** @type {HTMLFormElement} */ (byId("setup-form"));

/** @param {string} name */
const choice = (name) => /** @type {RadioNodeList} */ (form.elements.namedItem(name));

/** Null above full strength. @param {string} level */
export function levelAbove(level) {
  return level === "max" ? null : LEVELS[LEVELS.findIndex(([value]) => value === level) + 1][0];
}

/** The person's points and then thrice's, such as "2½–1". @param {Tally | undefined} thrices */
function scoreText(thrices) {
  if (!thrices || thrices.wins + thrices.draws + thrices.losses === 0) return "";
  /** @param {number} wins */
  const points = (wins) => String(wins + thrices.draws / 2).replace(/^0\.5|\.5/, "½");
  return `${points(thrices.losses)}–${points(thrices.wins)}`;
}

async function showScores() {
  try {
    /** @type {Summary} */
    const { by_level, total } = await load("history?opponent=Guest");
    for (const [level] of LEVELS) showText(byId(`score-${level}`), scoreText(level === "max" ? total : by_level[level]));
  } catch {
    // The panel says so if thrice is not answering.
  }
}

function showLevelNote() {
  showText(byId("level-note"), LEVELS.find(([level]) => level === choice("level").value)?.[1] ?? "");
}

/** Makes these the dialog's choices, on later visits too. @param {Record<string, string>} choices by name */
export function rememberChoices(choices) {
  for (const [name, value] of Object.entries(choices)) choice(name).value = value;
  try {
    localStorage.setItem(STORAGE_KEY, JSON.stringify(Object.fromEntries(new FormData(form))));
  } catch {
    // The browser keeps no data for sites.
  }
}

function recallChoices() {
  try {
    rememberChoices(JSON.parse(localStorage.getItem(STORAGE_KEY) ?? "{}"));
  } catch {
    // As on a first visit.
  }
}

export function openSetup() {
  showLevelNote();
  showScores();
  if (dialog.open) return;
  dialog.showModal();
  // The focus has scrolled it to its last button.
  dialog.scrollTop = 0;
}

export const closeSetup = () => dialog.close();
export const chosenLevel = () => choice("level").value;

/** @param {(wanted: NewGame) => void} onStart */
export function prepareSetup(onStart) {
  for (const [value] of LEVELS) {
    const score = html("small", { id: `score-${value}`, title: "Your points, and thrice's" });
    byId("levels").append(html("label", {}, html("input", { type: "radio", name: "level", value }), LABELS[value] ?? value, " ", score));
  }
  choice("level").value = EASY_LEVEL;
  recallChoices();
  byId("close-setup").addEventListener("click", closeSetup);
  form.addEventListener("change", showLevelNote);
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    const [level, color, clock] = ["level", "color", "clock"].map((name) => choice(name).value);
    const [minutes, increment] = clock.split("+").map(Number);
    rememberChoices({ level, color, clock });
    closeSetup();
    onStart({ level, color, clock: clock ? { minutes, increment } : null });
  });
}
