// The Explore view: the reviews that pass the filters, and their breakdowns by topic, group and period.
import { createColumnChart } from "./chart.js";
import { computeWilsonInterval, countBySegment, countByTopic, countSelection } from "./counts.js";
import { data, POLARITIES } from "./data.js";
import { createElement, createLink, createNumberCell, createTable, setOptions } from "./dom.js";
import { downloadSelection } from "./download.js";
import {
  formatRatingRange,
  formatSegments,
  hasTopic,
  listSegmentOptions,
  NO_TOPIC,
  parseFilter,
  selectReviews,
  splitSearchTerms,
} from "./filter.js";
import { capitalizeWord, formatCount, formatFraction, formatNumber } from "./format.js";
import { createReviewItem } from "./quotes.js";

const PAGE_SIZE = 50;
const FOLDED_ROW_COUNT = 10;
const INFORMATIVE_QUOTE_LENGTH = 40; // A shorter quote ranks lower, in proportion.
const MIN_TREND_PERIOD_SIZE = 3;
const SAMPLE_SUFFIX = " (in the sample)";

export function initializeExplore(form) {
  const topics = data.topics
    .map((topic, index) => ({ ...topic, index }))
    .sort((left, right) => right.isCategory - left.isCategory || left.name.localeCompare(right.name))
    .map(({ index, name }) => [index, name]);
  setOptions(form.elements.topic, [["", "All topics"], ...topics, [NO_TOPIC, "(No topic)"]]);
  for (const dimension of ["group", "period"]) {
    if (form.elements[dimension]) setOptions(form.elements[dimension], listSegmentOptions(dimension));
  }
  if (form.elements.minRating) {
    const ratings = [...new Set(data.reviews.map(({ rating }) => rating))].filter((rating) => rating !== null);
    const options = ratings.sort((left, right) => left - right).map((rating) => [rating, rating]);
    for (const name of ["minRating", "maxRating"]) setOptions(form.elements[name], [["", "Any"], ...options]);
  }
}

export function renderExplore(state) {
  const filter = parseFilter(state);
  const selection = sortSelection(selectReviews(filter), state.order, filter.polarity);
  const counts = countSelection(filter, selection);
  const isSingleRow = filter.row !== null;
  document.querySelector("#explore h1").textContent = isSingleRow
    ? `Spreadsheet row ${filter.row}`
    : formatHeading(state, filter, counts);
  document.getElementById("selection-note").textContent = formatNote(filter, counts, selection);
  const firstPolarity = state.polarity === "positive" ? "positive" : "negative";
  document.querySelector("[name=order]").options[0].text = `Most ${firstPolarity} first`;
  renderReviews(selection, filter);

  // Without a topic, a polarity or a search, every share would be 100%, so the breakdowns show the negative reviews.
  const isUnfiltered = filter.topic === null && filter.polarity === null && !filter.patterns.length;
  const measured = isUnfiltered ? { ...state, polarity: "negative" } : state;
  const hasPeriods = data.segmentNames.period.length > 1 && !isSingleRow;
  const periodCounts = hasPeriods && countBySegment(parseFilter(measured), "period");
  document
    .getElementById("trend")
    .replaceChildren(hasPeriods && data.timeAxis ? createTrend(measured, periodCounts) : "");
  const breakdowns = [
    data.topics.length && !isSingleRow && createTopicBreakdown(state, filter),
    data.segmentNames.group.length > 1 &&
      !isSingleRow &&
      createSegmentBreakdown(measured, "group", countBySegment(parseFilter(measured), "group")),
    hasPeriods && createSegmentBreakdown(measured, "period", periodCounts),
  ];
  document.getElementById("breakdowns").replaceChildren(...breakdowns.filter(Boolean));
}

/** Sort by `order`. The default is the most negative first, or the most positive if `polarity` is positive. */
function sortSelection(selection, order, polarity) {
  if (order === "row") return selection;
  if (order === "newest")
    return selection.reverse().sort((left, right) => (right.review.period ?? -1) - (left.review.period ?? -1));
  const direction = POLARITIES[polarity] === "positive" ? 1 : -1;
  const computeStrength = (score, length) => direction * score * Math.min(1, length / INFORMATIVE_QUOTE_LENGTH);
  for (const entry of selection) {
    const { review, mentions } = entry;
    const strengths = mentions.map(({ score, start, end }) => computeStrength(score, end - start));
    // A quote that agrees with its review is less often mislabelled.
    entry.strength =
      computeStrength(review.score, review.text.length) + (mentions.length && 3 * Math.max(...strengths));
  }
  selection.sort((left, right) => right.strength - left.strength);
  // Repeats of a quote go last.
  const seenQuotes = new Set();
  const { first = [], repeat = [] } = Object.groupBy(selection, ({ review, mentions: [mention] }) => {
    const quote = review.text.slice(mention?.start, mention?.end);
    const isRepeat = seenQuotes.has(quote);
    seenQuotes.add(quote);
    return isRepeat ? "repeat" : "first";
  });
  return [...first, ...repeat];
}

/** Return what the selected reviews do, such as "criticise “wifi”", or "" if only segments restrict them. */
function formatPredicate(state, filter, isSingular = false) {
  const conjugate = (verb) =>
    ({ be: ["are", "is"], have: ["have", "has"] })[verb]?.[Number(isSingular)] ?? verb + (isSingular ? "s" : "");
  const search = splitSearchTerms(state.search)
    .map((term) => `“${term}”`)
    .join(" and ");
  if (hasTopic(filter)) {
    const verb = { negative: "criticise", positive: "praise" }[state.polarity] ?? "mention";
    const words = [conjugate(verb), `“${data.topics[filter.topic].name}”`, state.polarity === "neutral" && "neutrally"];
    return [...words, search && `in a quote with ${search}`].filter(Boolean).join(" ");
  }
  const clauses = [
    filter.polarity !== null && `${conjugate("be")} ${state.polarity}`,
    filter.topic === NO_TOPIC && `${conjugate("have")} no topic`,
    search && `${conjugate("contain")} ${search}`,
  ];
  return clauses.filter(Boolean).join(" and ");
}

function formatHeading(state, filter, { count, total, isSample }) {
  const segments = ["group", "period"].map((dimension) => formatSegments(dimension, state[dimension])).filter(Boolean);
  if (filter.rating) segments.push(formatRatingRange(filter.rating));
  const predicate = formatPredicate(state, filter, count === 1);
  const reviews = formatCount(total, isSample ? "sampled review" : "review");
  const percentage = total >= data.minTextsForPercentage ? ` (${formatFraction(count, total)})` : "";
  const statement = predicate ? `${formatNumber(count)} of ${reviews}${percentage} ${predicate}` : reviews;
  const prefix = segments.join(", ").replace(/^all but /, "All but ");
  return prefix ? `${prefix}: ${statement}` : statement;
}

function formatNote(filter, { count, isSample }, selection) {
  if (filter.row !== null)
    return selection.length ? "" : "The sample of reviews in this page does not include that row.";
  const sentences = [];
  if (data.exactCounts) {
    const sample = `This page holds a random sample of ${formatCount(data.reviews.length)}`;
    sentences.push(
      isSample
        ? `${sample}, and this count is of those.`
        : `${sample}, with ${formatNumber(selection.length)} of these ${formatNumber(count)}.`,
    );
  }
  const ratings = selection.map(({ review }) => review.rating).filter((rating) => rating !== null);
  if (ratings.length) {
    const mean = ratings.reduce((sum, rating) => sum + rating) / ratings.length;
    sentences.push(
      `Mean ${data.columnNames.rating}: ${mean.toFixed(2)}, from ${formatCount(ratings.length, "rating")}.`,
    );
  }
  return sentences.join(" ");
}

function renderReviews(selection, filter) {
  const list = document.getElementById("reviews");
  const moreButton = document.getElementById("show-more");
  const allButton = document.getElementById("show-all");
  const downloadButton = document.getElementById("download");
  const appendItems = (itemCount) => {
    const start = list.childElementCount;
    for (const entry of selection.slice(start, start + itemCount)) {
      list.append(createReviewItem(entry, filter.patterns, filter.row !== null));
    }
    const remainingCount = selection.length - list.childElementCount;
    moreButton.textContent = `Show ${Math.min(remainingCount, PAGE_SIZE)} more`;
    moreButton.hidden = remainingCount <= PAGE_SIZE;
    allButton.textContent = `Show all ${formatNumber(selection.length)}`;
    allButton.hidden = !remainingCount;
    if (start) list.children[start].querySelector("summary").focus({ preventScroll: true });
  };
  list.classList.toggle("one-polarity", hasTopic(filter) && filter.polarity !== null);
  list.replaceChildren();
  appendItems(PAGE_SIZE);
  moreButton.onclick = () => appendItems(PAGE_SIZE);
  allButton.onclick = () => appendItems(selection.length);
  downloadButton.onclick = () => downloadSelection(selection);
  downloadButton.disabled = !selection.length;
}

function createTrend(state, { rows, isSample }) {
  if (!rows.some(({ count, total }) => count && total >= MIN_TREND_PERIOD_SIZE)) return "";
  const filter = parseFilter(state);
  const description = `Share of each ${data.columnNames.period}'s reviews that ${formatPredicate(state, filter)}`;
  return createElement(
    "figure",
    {},
    createElement(
      "figcaption",
      {},
      description,
      isSample && SAMPLE_SUFFIX,
      createElement("small", {}, ", with 95% intervals"),
    ),
    createColumnChart(rows, state, filter.period, description),
  );
}

/** Return a titled table of `createRow(item)` for the first `rowCount` of `items`, with a button that adds the rest. */
function createBreakdown(title, caption, headings, items, createRow, rowCount = FOLDED_ROW_COUNT) {
  const table = createTable(headings, items.slice(0, rowCount).map(createRow));
  const button =
    items.length > rowCount && createElement("button", { type: "button" }, `Show all ${formatNumber(items.length)}`);
  if (button) {
    button.onclick = () => {
      table.tBodies[0].append(...items.slice(rowCount).map(createRow));
      table.tBodies[0].rows[rowCount].querySelector("a").focus({ preventScroll: true });
      button.remove();
    };
  }
  const paragraph = createElement("p", { class: "caption" }, caption);
  return items.length && createElement("div", {}, createElement("h2", {}, title), paragraph, table, button);
}

function createBreakdownRow(isSelected, link, cells) {
  const heading = createElement("th", { scope: "row" }, createElement("bdi", {}, link));
  return createElement(
    "tr",
    { class: isSelected ? "selected" : null },
    heading,
    cells.map((cell) => createNumberCell(cell)),
  );
}

function createTopicBreakdown(state, filter) {
  const { topics, isSample } = countByTopic(filter);
  const sortPolarity = filter.polarity ?? POLARITIES.indexOf("negative");
  const indices = [...topics.keys()]
    .filter((topic) => data.topics[topic].isCategory || topics[topic].some(Boolean))
    .sort(
      (left, right) =>
        data.topics[right].isCategory - data.topics[left].isCategory ||
        data.topics[left].isGeneral - data.topics[right].isGeneral ||
        topics[right][sortPolarity] - topics[left][sortPolarity],
    );
  const polarities = state.polarity === "neutral" ? ["negative", "neutral"] : ["negative", "positive"];
  const createRow = (topic) => {
    const cells = polarities.map((polarity) => {
      const count = topics[topic][POLARITIES.indexOf(polarity)];
      return count ? createLink({ ...state, topic, polarity }, formatNumber(count)) : "0";
    });
    return createBreakdownRow(topic === filter.topic, createLink({ ...state, topic }, data.topics[topic].name), cells);
  };
  const caption = `Reviews with a ${filter.patterns.length ? "matching " : ""}${polarities.join(" or ")} quote`;
  const headings = ["Topic", ...polarities.map(capitalizeWord)];
  const rowCount = Math.max(FOLDED_ROW_COUNT, data.topics.filter(({ isCategory }) => isCategory).length);
  return createBreakdown("Topics", caption + (isSample ? SAMPLE_SUFFIX : ""), headings, indices, createRow, rowCount);
}

function createSegmentBreakdown(state, dimension, { rows, isSample }) {
  const filter = parseFilter(state);
  const items = rows.map((row, index) => ({ ...row, index })).filter(({ total }) => total);
  // The interval's lower bound keeps a group with one review from leading.
  const getLowerBound = ({ count, total }) => computeWilsonInterval(count, total)[0];
  if (dimension === "group") items.sort((left, right) => getLowerBound(right) - getLowerBound(left));
  else items.reverse();
  const createRow = ({ index, count, total }) => {
    const target = { ...state, [dimension]: index };
    const link = count ? createLink(target, formatNumber(count)) : "0";
    const cells = [formatNumber(total), link, formatFraction(count, total)];
    const isSelected = filter[dimension]?.size === 1 && filter[dimension].has(index);
    return createBreakdownRow(isSelected, createLink(target, data.segmentNames[dimension][index]), cells);
  };
  const name = data.columnNames[dimension];
  const order = dimension === "group" ? ", the highest share first, allowing for size" : "";
  const caption = `Reviews that ${formatPredicate(state, filter)}${isSample ? SAMPLE_SUFFIX : ""}${order}`;
  const countHeading = filter.polarity === null ? "Matching" : capitalizeWord(state.polarity);
  return createBreakdown(`By ${name}`, caption, [name, "Reviews", countHeading, "Share"], items, createRow);
}
