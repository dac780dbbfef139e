// @ts-check
// Small parts that several sections of the page share.
import { html } from "./dom.js";

/** What each element last showed. @type {WeakMap<Element, string>} */
const shown = new WeakMap();

/**
 * Redraws an element only if its data changed, so that text being read or selected is left alone.
 * @template T
 * @param {Element} element
 * @param {T} data
 * @param {(data: T) => (Node | string)[]} draw
 */
export function render(element, data, draw) {
  const key = JSON.stringify(data);
  if (shown.get(element) !== key) element.replaceChildren(...draw(data));
  shown.set(element, key);
}

/** @param {Element} element @param {string} text */
export function showText(element, text) {
  render(element, text, () => [text]);
}

/** A line that is hidden while it has nothing to say. @param {HTMLElement} element @param {string} text */
export function showNotice(element, text) {
  showText(element, text);
  element.hidden = text === "";
}

/** @param {string} label @param {string} text @param {() => void} onClick */
export function button(label, text, onClick) {
  const element = html("button", { type: "button", "aria-label": label }, text);
  element.addEventListener("click", onClick);
  return element;
}

/** Nothing, unless the game has a web address. @param {string} url @param {string} text */
export function gameLink(url, text) {
  return /^https?:/.test(url) ? html("a", { href: url, target: "_blank" }, text) : "";
}

/** What to tell the reader about a failed request. @param {unknown} error */
export function failureText(error) {
  // The browser's own errors, for a refused connection or a timeout, mean little to a reader.
  const isServers = error instanceof Error && error.name === "Error";
  return isServers ? error.message : "thrice is not answering";
}
