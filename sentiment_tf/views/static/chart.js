// Charts, with the markup and the geometry of the overview's.
import { computeWilsonInterval } from "./counts.js";
import { data } from "./data.js";
import { createSvgElement, formatFragment } from "./dom.js";
import { formatCount, formatNumber } from "./format.js";

export function createBar(fraction, className) {
  const rect = createSvgElement("rect", { width: `${100 * fraction}%`, height: "100%" });
  return createSvgElement("svg", { class: `bar ${className}`, "aria-hidden": true }, rect);
}

/** Plot `rows` of `{count, total}` by period. A column links to `state` in its period. `selected` is a set or null. */
export function createColumnChart(rows, state, selected, description) {
  const { centers, columnWidth, ticks, minTotal: axisMinTotal } = data.timeAxis;
  const points = Object.entries(centers)
    .map(([key, x]) => ({ period: Number(key), x, ...rows[key] }))
    .filter(({ count }) => count) // A lone interval would look like a column.
    .map((point) => ({ ...point, interval: computeWilsonInterval(point.count, point.total) }));
  const minTotal = Math.min(axisMinTotal, Math.ceil(Math.max(...rows.map(({ total }) => total)) / 5));
  const upperBounds = points.filter(({ total }) => total >= minTotal).map(({ interval }) => interval[1]);
  const highest = upperBounds.length ? Math.max(...upperBounds) : 1;
  const yLimit = data.axisLimits.find((limit) => highest <= limit);
  const toY = (fraction) => 100 * Math.max(0, 1 - fraction / yLimit);

  const grid = [yLimit, yLimit / 2, 0].map((fraction) => {
    const y = `${toY(fraction)}%`;
    return [
      createSvgElement("line", { class: "grid", x2: "100%", y1: y, y2: y }),
      createSvgElement("text", { class: "y-tick", x: -6, y }, `${Number((100 * fraction).toFixed(1))}%`),
    ];
  });
  const columns = points.map(({ period, x, count, total, interval: [low, high] }) => {
    const y = toY(count / total);
    const classNames = [total < minTotal && "sparse", selected?.has(period) && "selected"].filter(Boolean);
    return createSvgElement(
      "a",
      { href: formatFragment({ ...state, period }), tabindex: -1, class: classNames.join(" ") },
      createSvgElement(
        "title",
        {},
        `${data.segmentNames.period[period]}: ${formatNumber(count)} of ${formatCount(total)}`,
      ),
      createSvgElement("rect", {
        class: state.polarity || "any",
        x: `${x - columnWidth / 2}%`,
        y: `${y}%`,
        width: `${columnWidth}%`,
        height: `${100 - y}%`,
      }),
      createSvgElement("line", {
        class: "interval",
        x1: `${x}%`,
        x2: `${x}%`,
        y1: `${toY(low)}%`,
        y2: `${toY(high)}%`,
      }),
    );
  });
  const labels = ticks.map(([x, label], index) =>
    createSvgElement(
      "text",
      { class: index % 2 ? "x-tick minor" : "x-tick", x: `${x}%`, y: "100%", dy: "1.4em" },
      label,
    ),
  );
  return createSvgElement("svg", { class: "chart", role: "img", "aria-label": description }, grid, columns, labels);
}
