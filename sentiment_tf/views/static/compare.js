// The Compare view: each topic's share of the reviews in two selections of groups and periods, A and B.
import { createBar } from "./chart.js";
import { computeWilsonInterval, countByTopic } from "./counts.js";
import { data, POLARITIES } from "./data.js";
import { createElement, createLink, createNumberCell, createTable, setOptions } from "./dom.js";
import { formatSegments, listSegmentOptions, parseFilter } from "./filter.js";
import { formatCount, formatFraction, formatNumber } from "./format.js";

const MIN_SIGNIFICANT_COUNT = 3; // The intervals are unreliable for smaller counts.
const COMPLEMENT = "rest"; // B's value for every group or period that A lacks.

export function initializeCompare(form) {
  for (const dimension of ["group", "period"].filter((name) => form.elements[name])) {
    const [all, ...options] = listSegmentOptions(dimension);
    setOptions(form.elements[dimension], [all, ...options]);
    setOptions(form.elements[`${dimension}B`], [all, [COMPLEMENT, `All other ${dimension}s`], ...options]);
  }
}

/** Complete a `state` that names no comparison: the group or period that the overview ranks first, against the rest. */
export function applyCompareDefaults(state) {
  if (state.polarity) return state;
  const sides =
    data.segmentNames.group.length > 1
      ? { group: String(data.lowestRankedGroup), groupB: COMPLEMENT }
      : { period: Object.keys(data.timeAxis?.centers ?? [0]).at(-1), periodB: COMPLEMENT };
  return { ...state, ...sides, polarity: "negative" };
}

function buildSide(key, group, period) {
  const formatName = (dimension, value) =>
    value.startsWith("!") ? `all other ${dimension}s` : formatSegments(dimension, value);
  const segments = [formatName("group", group), formatName("period", period)].filter(Boolean);
  const counts = countByTopic(parseFilter({ group, period }));
  return { key, state: { view: "explore", group, period }, name: segments.join(", ") || "all reviews", ...counts };
}

function buildRow(name, topic, sides, getCount) {
  const counts = sides.map(getCount);
  const fractions = sides.map(({ total }, index) => counts[index] / total);
  const [intervalA, intervalB] = sides.map(({ total }, index) => computeWilsonInterval(counts[index], total));
  const isSignificant =
    (intervalA[0] > intervalB[1] && counts[0] >= MIN_SIGNIFICANT_COUNT) ||
    (intervalB[0] > intervalA[1] && counts[1] >= MIN_SIGNIFICANT_COUNT);
  return { name, topic, counts, fractions, isSignificant, difference: fractions[0] - fractions[1] };
}

/** Order the user's categories first, then significant differences in large counts, and otherwise by count. */
function compareRows(left, right) {
  const isCategory = (row) => data.topics[row.topic].isCategory;
  const isProminent = (row) => row.isSignificant && Math.max(...row.counts) >= data.minTextsForPercentage;
  const sumCounts = ({ counts }) => counts[0] + counts[1];
  return (
    isCategory(right) - isCategory(left) || isProminent(right) - isProminent(left) || sumCounts(right) - sumCounts(left)
  );
}

/** Return the table row of `row`. A full bar is `maxFraction`; if that is null, the row has no bars. */
function createComparisonRow(row, sides, polarity, maxFraction) {
  const cells = sides.map((side, index) => {
    const count = row.counts[index];
    const link = count ? createLink({ ...side.state, topic: row.topic, polarity }, formatNumber(count)) : "0";
    return [createNumberCell(link), createElement("td", { class: "number" }, formatFraction(count, side.total))];
  });
  const bars = sides.map(
    ({ key }, index) => maxFraction && createBar(row.fractions[index] / maxFraction, `side-${key.toLowerCase()}`),
  );
  const points = (100 * row.difference).toLocaleString("en", {
    signDisplay: "exceptZero",
    minimumFractionDigits: 1,
    maximumFractionDigits: 1,
  });
  return createElement(
    "tr",
    { class: row.isSignificant ? "significant" : null },
    createElement("th", { scope: "row" }, createElement("bdi", {}, row.name)),
    createElement("td", { class: "wide plot" }, bars),
    cells,
    createNumberCell(points, row.isSignificant ? "*" : "\u2007"),
  );
}

export function renderCompare(state) {
  const resolveB = (dimension) => {
    const value = state[`${dimension}B`];
    return value === COMPLEMENT ? state[dimension] && `!${state[dimension]}` : value;
  };
  const sides = [buildSide("A", state.group, state.period), buildSide("B", resolveB("group"), resolveB("period"))];
  const [sideA, sideB] = sides;
  document.querySelector("#compare h1").textContent =
    `${sideA.name.replace(/^all reviews$/, "All reviews")} against ${sideB.name}`;
  const keys = sides.map((side) =>
    createElement(
      "p",
      { class: `key side-${side.key.toLowerCase()}` },
      `${side.key}: ${side.name} · `,
      createLink(side.state, formatCount(side.total, side.isSample ? "sampled review" : "review")),
    ),
  );
  const container = document.getElementById("comparison");
  if (!sideA.total || !sideB.total) {
    container.replaceChildren(
      ...keys,
      createElement("p", { class: "caption" }, "Both sides need reviews to be compared."),
    );
    return;
  }

  const polarityName = POLARITIES.includes(state.polarity) ? state.polarity : "negative";
  const polarity = POLARITIES.indexOf(polarityName);
  const topicRows = data.topics
    .map(({ name }, topic) => buildRow(name, topic, sides, (side) => side.topics[topic][polarity]))
    .filter(
      ({ topic, counts }) => data.topics[topic].isCategory || (!data.topics[topic].isGeneral && counts.some(Boolean)),
    )
    .sort(compareRows);
  const totalRow = buildRow(`All ${polarityName} reviews`, "", sides, (side) => side.polarities[polarity]);
  const maxFraction = Math.max(0, ...topicRows.flatMap(({ fractions }) => fractions)) || 1;
  const headings = ["Topic", createElement("td", { class: "wide plot" }), "A", "Share", "B", "Share", "A − B"];
  container.replaceChildren(
    ...keys,
    createElement(
      "p",
      { class: "caption" },
      `Reviews with a ${polarityName} quote on each topic, and the difference in percentage points. `,
      "A * marks shares whose 95% intervals don't overlap; the other differences may be chance.",
    ),
    createTable(headings, [
      createComparisonRow(totalRow, sides, polarityName, null),
      topicRows.map((row) => createComparisonRow(row, sides, polarityName, maxFraction)),
    ]),
  );
}
