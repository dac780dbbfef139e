// Builds elements. Strings always become text nodes, so a name can never become markup.

/** @typedef {Record<string, string | number>} Attributes */

/** @template {Element} T @param {T} element @param {Attributes} attributes @param {(Node | string)[]} children */
function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, String(value));
  element.append(...children);
  return element;
}

/** @param {string} tag @param {Attributes} attributes @param {...(Node | string)} children */
export const html = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);

/** @param {string} tag @param {Attributes} attributes @param {...(Node | string)} children */
export const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

/** @param {string} id of an element in index.html */
export const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/** Throws the server's words if it refused. @param {Response} response @returns {Promise<any>} */
export async function readJson(response) {
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

/** Asks a route under `page/`. @param {string} path */
export async function load(path) {
  return readJson(await fetch(`page/${path}`, { signal: AbortSignal.timeout(5000) }));
}

/** @param {number} milliseconds since the Unix epoch */
export const day = (milliseconds) => new Date(milliseconds).toLocaleDateString([], { dateStyle: "medium" });

/** @param {number} milliseconds since the Unix epoch */
export const when = (milliseconds) => new Date(milliseconds).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });

/** @param {number | null} number */
export const signed = (number) => (number === null ? "" : number < 0 ? `−${-number}` : `+${number}`);
