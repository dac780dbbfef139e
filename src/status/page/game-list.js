// A list of stored games, a page at a time.
/** @import { GamePage, StoredGame } from "./types.js" */
import { byId, html, load, signed, when } from "./dom.js";
import { failureText, render, showNotice, showText } from "./widgets.js";

/**
 * A game as its reader sees it.
 * @typedef {object} Row
 * @property {string} outcome "win", "draw", "loss" or "void"
 * @property {string} name
 * @property {(string | false)[]} details
 */

/** @type {Record<string, string>} */
const OUTCOMES = { win: "Won", draw: "Drew", loss: "Lost", void: "Void" };

/** It fills the elements "games", "games-notice" and "paging". */
export class GameList {
  page = 1;
  /** The filters, as in an address. */
  query = "";
  /** @type {(games: StoredGame[]) => void} */
  onShown = () => {};
  /** The same as `page`, unless a request is under way. */
  #shownPage = 1;
  #lastPage = 1;
  /** Only the answer to the latest request is shown. */
  #latestRequest = 0;
  #range = html("small", { id: "range" });
  #pageInput = /** @type {HTMLInputElement} */ (html("input", { id: "page", type: "number", min: 1, value: 1 }));
  #ofPages = html("span");
  #newer = html("button", { type: "button", "aria-label": "Newer games" }, "‹");
  #older = html("button", { type: "button", "aria-label": "Older games" }, "›");

  /** @param {(game: StoredGame) => Row} describe @param {(id: string) => void} onOpen */
  constructor(describe, onOpen) {
    this.describe = describe;
    this.onOpen = onOpen;
    const label = html("label", {}, "Page ", this.#pageInput, " ", this.#ofPages);
    byId("paging").append(this.#range, html("span", {}, this.#newer, label, this.#older));
    this.#pageInput.addEventListener("change", () => this.turnTo(Number(this.#pageInput.value)));
    this.#newer.addEventListener("click", () => this.turnTo(this.page - 1));
    this.#older.addEventListener("click", () => this.turnTo(this.page + 1));
  }

  /** If this fails, the games already listed stay. */
  async refresh() {
    const request = ++this.#latestRequest;
    try {
      /** @type {GamePage} */
      const list = await load(`games?page=${this.page}&${this.query}`);
      if (request !== this.#latestRequest) return;
      this.#lastPage = Math.max(1, Math.ceil(list.matching / list.page_size));
      if (this.page > this.#lastPage) {
        await this.turnTo(this.#lastPage);
        return;
      }
      this.#shownPage = this.page;
      this.#show(list);
      showNotice(byId("games-notice"), "");
    } catch (error) {
      if (request !== this.#latestRequest) return;
      this.page = this.#shownPage;
      this.#pageInput.value = String(this.page);
      showNotice(byId("games-notice"), `Cannot update this list: ${failureText(error)}.`);
    }
  }

  /** @param {number} wanted */
  async turnTo(wanted) {
    this.page = Math.max(1, Math.min(this.#lastPage, Math.round(wanted)));
    this.#pageInput.value = String(this.page);
    await this.refresh();
    byId("games").scrollTop = 0;
  }

  /** @param {GamePage} list */
  #show({ games, skip, matching }) {
    const empty = this.query ? "No game matches." : "No finished game yet.";
    render(byId("games"), [games, empty], () =>
      games.length ? games.map((game) => this.#drawRow(game)) : [html("li", { class: "empty" }, empty)],
    );
    byId("paging").hidden = matching === 0;
    showText(this.#range, `${skip + 1}–${skip + games.length} of ${matching}`);
    showText(this.#ofPages, `of ${this.#lastPage}`);
    this.#pageInput.max = String(this.#lastPage);
    if (document.activeElement !== this.#pageInput) this.#pageInput.value = String(this.page);
    this.#newer.toggleAttribute("disabled", this.page === 1);
    this.#older.toggleAttribute("disabled", this.page === this.#lastPage);
    this.onShown(games);
  }

  /** @param {StoredGame} game */
  #drawRow(game) {
    const { info } = game;
    const { outcome, name, details } = this.describe(game);
    const moves = Math.ceil(info.plies / 2);
    const summary = [...details.filter(Boolean), `${moves}\u00a0move${moves === 1 ? "" : "s"}`];
    const link = html(
      "a",
      { href: `#${info.id}` },
      html("span", { class: `outcome ${outcome}` }, OUTCOMES[outcome]),
      html("span", { class: "name" }, name, html("small", {}, ` ${info.opponent_rating ?? ""}`)),
      html("span", { class: "change" }, signed(info.rating_change)),
      html("small", { class: "summary" }, summary.join(" · ")),
      html("small", { class: "ended" }, when(info.ended_ms ?? info.started_ms)),
    );
    link.addEventListener("click", (event) => {
      if (event.ctrlKey || event.metaKey || event.shiftKey) return;
      event.preventDefault();
      this.onOpen(info.id);
    });
    return html("li", {}, link);
  }
}
