// The rating graph and a game's evaluation graph.
/** @import { Review } from "./types.js" */
import { day, html, svg } from "./dom.js";

/** A plot of 100 by 100 units that stretches to its box. @param {string} label @param {...Element} parts */
const plot = (label, ...parts) => svg("svg", { viewBox: "0 0 100 100", preserveAspectRatio: "none", role: "img", "aria-label": label }, ...parts);

/** @param {[number, number][]} ratings pairs of time and rating, oldest first */
export function ratingChart(ratings) {
  if (ratings.length < 2) return html("p", { class: "empty" }, "The graph appears after two rated games.");
  const values = ratings.map(([, rating]) => rating);
  const [low, high] = [Math.floor(Math.min(...values) / 10 - 0.5) * 10, Math.ceil(Math.max(...values) / 10 + 0.5) * 10];
  const [first, last] = [ratings[0][0], ratings[ratings.length - 1][0]];
  const points = ratings.map(([time, rating]) => `${(100 * (time - first)) / (last - first || 1)},${(100 * (high - rating)) / (high - low)}`).join(" ");
  const graph = plot(
    `Rating from ${values[0]} to ${values.at(-1)}`,
    svg("path", { class: "grid", d: "M0 0H100M0 50H100M0 100H100" }),
    svg("polygon", { class: "area", points: `0,100 ${points} 100,100` }),
    svg("polyline", { class: "line", points }),
  );
  /** @param {string} kind @param {(string | number)[]} labels */
  const axis = (kind, labels) => html("div", { class: kind }, ...labels.map((label) => html("span", {}, String(label))));
  return html("figure", { class: "chart" }, axis("y-axis", [high, (high + low) / 2, low]), graph, axis("x-axis", [day(first), day(last)]));
}

/**
 * White's expected result through a game. Returns the graph and a function that moves its cursor.
 * @param {Review} review @param {(ply: number) => void} onPick
 */
export function evaluationChart(review, onPick) {
  const last = Math.max(1, review.graph.length - 1);
  /** @param {number} ply */
  const x = (ply) => (100 * ply) / last;
  /** @param {number} ply */
  const point = (ply) => `${x(ply)},${100 - 100 * review.graph[ply].expectation}`;
  const cursor = svg("path", { class: "line" });
  const graph = plot(
    "Graph of White's chances",
    svg("polygon", { points: `0,100 ${[...review.graph.keys()].map(point).join(" ")} 100,100` }),
    svg("path", { class: "grid", d: "M0 50H100" }),
    review.turning_point ? svg("path", { class: "line turning", d: `M${x(review.turning_point.ply + 1)} 0V100` }) : svg("g"),
    cursor,
    // A line of no length stays a round dot however the plot is stretched.
    ...review.mistakes.map(({ ply, judgement }) => svg("path", { class: `dot ${judgement}`, d: `M${point(ply + 1)}h0` })),
  );
  graph.classList.add("evaluation");
  graph.addEventListener("click", (event) => {
    const box = graph.getBoundingClientRect();
    onPick(Math.round((last * (event.clientX - box.left)) / box.width));
  });
  /** @param {number} ply */
  const moveCursor = (ply) => cursor.setAttribute("d", `M${x(ply)} 0V100`);
  return { graph, moveCursor };
}
