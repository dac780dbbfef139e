// Small parts that several sections of the page share.
import { html, svg } from "./dom.js";

/** What each element last showed. @type {WeakMap<Element, string>} */
const shown = new WeakMap();

/**
 * Redraws an element only if its data changed, so that text being read or selected is left alone.
 * A link that had the focus gets it back.
 * @template T
 * @param {Element} element
 * @param {T} data
 * @param {(data: T) => (Node | string)[]} draw
 */
export function render(element, data, draw) {
  const key = JSON.stringify(data);
  if (shown.get(element) === key) return;
  shown.set(element, key);
  const focused = element.querySelector(":focus")?.getAttribute("href");
  element.replaceChildren(...draw(data));
  if (focused) focusLink(element, focused);
}

/** @param {Element} element @param {string} href of a link in it, if it has one */
export function focusLink(element, href) {
  const link = [...element.querySelectorAll("a")].find((link) => link.getAttribute("href") === href);
  link?.focus({ preventScroll: true });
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

/** @param {string} label @param {string} text @param {(event: MouseEvent) => void} onClick */
export function button(label, text, onClick) {
  const element = html("button", { type: "button", "aria-label": label }, text);
  element.addEventListener("click", onClick);
  return element;
}

/** @param {string} label @param {string} icon a path in a square of 20 units @param {() => void} onClick */
export function iconButton(label, icon, onClick) {
  const element = button(label, "", onClick);
  element.title = label;
  element.append(svg("svg", { class: "icon", viewBox: "0 0 20 20" }, svg("path", { d: icon })));
  return element;
}

/** Nothing, unless it is a web address. @param {string} url @param {string} text */
export function outsideLink(url, text) {
  return /^https?:/.test(url) ? html("a", { href: url, target: "_blank" }, text) : "";
}

/** What to tell the reader about a failed request. @param {unknown} error */
export function failureText(error) {
  // The browser's own errors, for a refused connection or a timeout, mean little to a reader.
  const isServers = error instanceof Error && error.name === "Error";
  return isServers ? error.message : "thrice is not answering";
}
