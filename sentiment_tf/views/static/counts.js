// Counts of reviews. Where `data.reviews` is a sample, they come from `data.exactCounts` if it has them; if it doesn't,
// the result has `isSample` set.
import { data } from "./data.js";
import { hasTopic, isInSegments, matchesPatterns, matchesQuote, NO_TOPIC, selectReviews } from "./filter.js";

const Z_95 = 1.96;

function sumValues(values) {
  return values.reduce((sum, value) => sum + value, 0);
}

/** Return the exact counts of each segment that `filter` selects, or null. There are none for a group in a period. */
function getExactSegments(filter) {
  if (!data.exactCounts || filter.patterns.length || filter.rating || filter.row !== null) return null;
  if (filter.group && filter.period) return null;
  const dimension = filter.group ? "group" : "period";
  return filter[dimension]
    ? [...filter[dimension]].map((index) => data.exactCounts[dimension][index])
    : data.exactCounts.all;
}

function getExactCount(filter) {
  const segments = getExactSegments(filter);
  // A review can mention a topic with several polarities, so those counts don't add up.
  if (!segments || filter.topic === NO_TOPIC || (hasTopic(filter) && filter.polarity === null)) return null;
  const total = sumValues(segments.flatMap((segment) => segment.polarities));
  if (filter.polarity === null) return { count: total, total };
  const rows = segments.map((segment) => (hasTopic(filter) ? segment.topics[filter.topic] : segment.polarities));
  return { count: sumValues(rows.map((row) => row[filter.polarity])), total };
}

/** Return the `count` of reviews that pass `filter`, which selects `selection`, and the `total` in its segments. */
export function countSelection(filter, selection) {
  const exact = getExactCount(filter);
  if (exact) return { ...exact, isSample: false };
  const total = data.reviews.filter((review) => isInSegments(review, filter)).length;
  return { count: selection.length, total, isSample: Boolean(data.exactCounts) };
}

/** Return `rows` of `{count, total}` for each segment of `dimension`, whatever `filter` has for that dimension. */
export function countBySegment(filter, dimension) {
  const names = data.segmentNames[dimension];
  const exactRows = names.map((_, index) => getExactCount({ ...filter, [dimension]: new Set([index]) }));
  if (exactRows.every(Boolean)) return { rows: exactRows, isSample: false };
  const unrestricted = { ...filter, [dimension]: null };
  const rows = names.map(() => ({ count: 0, total: 0 }));
  for (const review of data.reviews) {
    if (review[dimension] !== null && isInSegments(review, unrestricted)) rows[review[dimension]].total++;
  }
  for (const { review } of selectReviews(unrestricted)) {
    if (review[dimension] !== null) rows[review[dimension]].count++;
  }
  return { rows, isSample: Boolean(data.exactCounts) };
}

/** Return the reviews in `filter`'s segments and search, as `polarities[polarity]` and `topics[topic][polarity]`. */
export function countByTopic(filter) {
  const polarities = [0, 0, 0];
  const topics = data.topics.map(() => [0, 0, 0]);
  const segments = getExactSegments(filter);
  for (const segment of segments ?? []) {
    segment.polarities.forEach((count, polarity) => (polarities[polarity] += count));
    segment.topics.forEach((counts, topic) => counts.forEach((count, polarity) => (topics[topic][polarity] += count)));
  }
  const lastCounted = data.topics.map(() => [null, null, null]); // A review counts once in each cell.
  for (const review of segments ? [] : data.reviews) {
    if (!isInSegments(review, filter) || !matchesPatterns(review.text, filter.patterns)) continue;
    polarities[review.polarity]++;
    for (const mention of review.mentions) {
      if (lastCounted[mention.topic][mention.polarity] === review || !matchesQuote(review, mention, filter.patterns))
        continue;
      lastCounted[mention.topic][mention.polarity] = review;
      topics[mention.topic][mention.polarity]++;
    }
  }
  return { polarities, topics, total: sumValues(polarities), isSample: Boolean(data.exactCounts) && !segments };
}

/** Return the 95% Wilson score interval of the fraction `count / total`. */
export function computeWilsonInterval(count, total) {
  if (!total) return [0, 1];
  const center = count + Z_95 ** 2 / 2;
  const margin = Z_95 * Math.sqrt((count * (total - count)) / total + Z_95 ** 2 / 4);
  return [Math.max(0, (center - margin) / (total + Z_95 ** 2)), Math.min(1, (center + margin) / (total + Z_95 ** 2))];
}
