// The page's state, which is its URL fragment, and the reviews that a state selects.
import { data, POLARITIES } from "./data.js";

export const NO_TOPIC = "none";
const FILTER_KEYS = ["search", "topic", "polarity", "group", "period", "minRating", "maxRating", "row"];
const STATE_KEYS = ["view", ...FILTER_KEYS, "order", "groupB", "periodB"];

/** Return the state as strings, with "" for an absent key. */
export function readState() {
  const parameters = new URLSearchParams(location.hash.slice(1));
  return Object.fromEntries(STATE_KEYS.map((key) => [key, parameters.get(key) ?? ""]));
}

/** Return the set of indices for "3", the range "3-5" or the complement "!3-5", or null for no restriction. */
function parseSegments(dimension, value) {
  const match = /^(!?)(\d+)(?:-(\d+))?$/.exec(value);
  if (!match) return null;
  const [, negation, first, last = first] = match;
  const isSelected = (index) => (index >= Number(first) && index <= Number(last)) !== Boolean(negation);
  return new Set(data.segmentNames[dimension].keys().filter(isSelected));
}

/** Return the display name of a value that `parseSegments` accepts, or "" for no restriction. */
export function formatSegments(dimension, value) {
  if (value.startsWith("!")) return `all but ${formatSegments(dimension, value.slice(1))}`;
  const range = dimension === "period" && data.periodRanges.find(([rangeValue]) => rangeValue === value);
  return range ? range[1] : (data.segmentNames[dimension][value] ?? "");
}

/** Return the `[value, label]` pairs of a select for `dimension`. */
export function listSegmentOptions(dimension) {
  const options = data.segmentNames[dimension].map((name, index) => [index, name]);
  if (dimension === "period") return [["", "All periods"], ...data.periodRanges, ...options];
  const { compare } = new Intl.Collator("en", { numeric: true });
  return [["", "All groups"], ...options.sort(([, left], [, right]) => compare(left, right))];
}

/** Return the inclusive `{min, max}` of two state values, either of which may be empty, or null if both are. */
function parseRatingRange(minRating, maxRating) {
  const [min, max] = [minRating, maxRating].map(Number.parseFloat);
  if (Number.isNaN(min) && Number.isNaN(max)) return null;
  return { min: Number.isNaN(min) ? -Infinity : min, max: Number.isNaN(max) ? Infinity : max };
}

export function formatRatingRange({ min, max }) {
  const name = data.columnNames.rating;
  if (min === -Infinity) return `${name} at most ${max}`;
  if (max === Infinity) return `${name} at least ${min}`;
  return min === max ? `${name} ${min}` : `${name} ${min} to ${max}`;
}

/** Return the words and "quoted phrases" of `search`. */
export function splitSearchTerms(search) {
  const matches = [...search.matchAll(/["“]([^"“”]+)["”]?|([^\s"“”]+)/g)];
  return matches.map(([, phrase, word]) => (phrase ?? word).trim()).filter(Boolean);
}

/** Return a case-insensitive pattern for `term` at the start of a word, so "app" matches "apps" but not "happy". */
function createPattern(term) {
  const words = term.split(/\s+/).map((word) => word.split(/['’]/).map(RegExp.escape).join("['’]"));
  return new RegExp((/^\w/.test(term) ? "\\b" : "") + words.join("\\s+"), "i");
}

/** Return the filter of `state`. A field is null, or `patterns` empty, where it doesn't restrict. */
export function parseFilter(state) {
  const { search = "", topic = "", polarity = "", group = "", period = "", minRating, maxRating, row = "" } = state;
  return {
    patterns: splitSearchTerms(search).map(createPattern),
    topic: topic === NO_TOPIC ? NO_TOPIC : /^\d+$/.test(topic) && data.topics[topic] ? Number(topic) : null,
    polarity: POLARITIES.includes(polarity) ? POLARITIES.indexOf(polarity) : null,
    group: parseSegments("group", group),
    period: parseSegments("period", period),
    rating: parseRatingRange(minRating, maxRating),
    row: row ? Number(row) : null,
  };
}

export function hasTopic(filter) {
  return Number.isInteger(filter.topic);
}

/** Return whether `review` is in `filter`'s groups, periods and rating range, which set a share's denominator. */
export function isInSegments(review, { group, period, rating }) {
  if (rating && (review.rating === null || review.rating < rating.min || review.rating > rating.max)) return false;
  return (group?.has(review.group) ?? true) && (period?.has(review.period) ?? true);
}

export function matchesPatterns(text, patterns) {
  return patterns.every((pattern) => pattern.test(text));
}

export function matchesQuote(review, mention, patterns) {
  return !patterns.length || matchesPatterns(review.text.slice(mention.start, mention.end), patterns);
}

/**
 * Return `{review, mentions}` for each review that passes `filter`.
 *
 * With a topic, the polarity and the search apply to its mentions. Otherwise they apply to the whole review, and
 * `mentions` is empty.
 */
export function selectReviews(filter) {
  const matchesPolarity = (item) => filter.polarity === null || item.polarity === filter.polarity;
  const selection = [];
  for (const review of data.reviews) {
    if (!isInSegments(review, filter) || (filter.row !== null && review.row !== filter.row)) continue;
    if (hasTopic(filter)) {
      const mentions = review.mentions.filter(
        (mention) =>
          mention.topic === filter.topic && matchesPolarity(mention) && matchesQuote(review, mention, filter.patterns),
      );
      if (mentions.length) selection.push({ review, mentions });
    } else if (matchesPolarity(review) && matchesPatterns(review.text, filter.patterns)) {
      const isExcluded =
        filter.topic === NO_TOPIC && review.mentions.some(({ topic }) => !data.topics[topic].isGeneral);
      if (!isExcluded) selection.push({ review, mentions: [] });
    }
  }
  return selection;
}
