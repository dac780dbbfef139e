// The rating graph and a game's evaluation graph.
import { html, svg, when } from "./dom.js";

/** A plot of 100 by 100 units that stretches to its box. @param {string} label @param {...Element} parts */
const plot = (label, ...parts) => svg("svg", { viewBox: "0 0 100 100", preserveAspectRatio: "none", role: "img", "aria-label": label }, ...parts);

/** @param {[number, number][]} ratings pairs of time and rating, oldest first */
export function ratingChart(ratings) {
  if (ratings.length < 2) return html("p", { class: "empty" }, "The graph appears after two rated games.");
  const values = ratings.map(([, rating]) => rating);
  const [low, high] = [Math.floor(Math.min(...values) / 10 - 0.5) * 10, Math.ceil(Math.max(...values) / 10 + 0.5) * 10];
  const [first, last] = [ratings[0][0], ratings.at(-1)[0]];
  const points = ratings.map(([time, rating]) => `${(100 * (time - first)) / (last - first || 1)},${(100 * (high - rating)) / (high - low)}`).join(" ");
  const graph = plot(
    `Rating from ${values[0]} to ${values.at(-1)}`,
    svg("path", { class: "grid", d: "M0 0H100M0 50H100M0 100H100" }),
    svg("polygon", { class: "area", points: `0,100 ${points} 100,100` }),
    svg("polyline", { class: "line", points }),
  );
  /** @param {string} kind @param {(string | number)[]} labels */
  const axis = (kind, labels) => html("div", { class: kind }, ...labels.map((label) => html("span", {}, String(label))));
  return html("figure", { class: "chart" }, axis("y-axis", [high, (high + low) / 2, low]), graph, axis("x-axis", [when(first), when(last)]));
}

/**
 * White's expected result through a game. Returns the graph and a function that moves its cursor.
 * @param {any[]} positions @param {number | undefined} turningPly @param {(ply: number) => void} onPick
 */
export function evaluationChart(positions, turningPly, onPick) {
  const last = Math.max(1, positions.length - 1);
  const points = positions.map((position, ply) => `${(100 * ply) / last},${100 - 100 * (position.expectation ?? 0.5)}`).join(" ");
  const cursor = svg("path", { class: "line" });
  const graph = plot("Evaluation graph", svg("polygon", { points: `0,100 ${points} 100,100` }), svg("path", { class: "grid", d: "M0 50H100" }), cursor);
  graph.classList.add("evaluation");
  if (turningPly !== undefined) cursor.before(svg("path", { class: "line turning", d: `M${(100 * turningPly) / last} 0V100` }));
  graph.addEventListener("click", (event) => {
    const box = graph.getBoundingClientRect();
    onPick(Math.round((last * (event.clientX - box.left)) / box.width));
  });
  return { graph, /** @param {number} ply */ point: (ply) => cursor.setAttribute("d", `M${(100 * ply) / last} 0V100`) };
}
