// A selected review as a list item: its quotes, which open to its whole text.
import { data, POLARITIES } from "./data.js";
import { createElement, createLink } from "./dom.js";

const MAX_CONTEXT_LENGTH = 90; // Characters on either side of a quote, within its sentence.
const MAX_EXCERPT_LENGTH = 260;

function findMatches(text, patterns) {
  return patterns.flatMap((pattern) =>
    [...text.matchAll(new RegExp(pattern, "gi"))].map(({ 0: match, index }) => ({
      start: index,
      end: index + match.length,
    })),
  );
}

/** Return `span` extended to the ends of its sentence, or to whole words if those are too far. */
function addContext(text, { start, end }) {
  const before = text.slice(Math.max(0, start - MAX_CONTEXT_LENGTH), start);
  const after = text.slice(end, end + MAX_CONTEXT_LENGTH);
  const omittedBefore = /^.*[.!?\n]\s*/s.exec(before) ?? (start > MAX_CONTEXT_LENGTH ? /^\S*\s*/.exec(before) : [""]);
  const keptAfter = /[.!?\n]/.test(text[end - 1])
    ? [""]
    : (/^.*?[.!?\n]+/s.exec(after) ?? (end + MAX_CONTEXT_LENGTH < text.length ? /^.*(?=\s)|/s.exec(after) : [after]));
  return { start: start - before.length + omittedBefore[0].length, end: end + keptAfter[0].length };
}

/** Return disjoint spans of `review`: around `mentions`, else search matches, else its strongest mention. */
function selectExcerpts(review, mentions, patterns) {
  const { text } = review;
  if (!mentions.length && text.length <= MAX_EXCERPT_LENGTH) return [{ start: 0, end: text.length }];
  const strongest = review.mentions
    .filter((mention) => mention.polarity === review.polarity)
    .sort((left, right) => Math.abs(right.score) - Math.abs(left.score))[0];
  const firstMatches = patterns
    .flatMap((pattern) => findMatches(text, [pattern]).slice(0, 1))
    .sort((left, right) => left.start - right.start);
  const anchors = [mentions, firstMatches].find(({ length }) => length) ?? [
    strongest ?? { start: 0, end: MAX_CONTEXT_LENGTH },
  ];
  const excerpts = [];
  for (const span of anchors.map((anchor) => addContext(text, anchor))) {
    const previous = excerpts.at(-1);
    if (previous && span.start <= previous.end + 1) previous.end = Math.max(previous.end, span.end);
    else excerpts.push(span);
  }
  return excerpts;
}

/** Return nodes for `span` of `text`, with `mentions` marked by polarity and `matches` in bold. */
function highlightText(text, span, mentions, matches) {
  const offsets = [...mentions, ...matches].flatMap(({ start, end }) => [start, end]);
  const inside = offsets.filter((offset) => offset > span.start && offset < span.end);
  const boundaries = [...new Set([span.start, ...inside, span.end])].sort((left, right) => left - right);
  const nodes = [];
  let previousMention;
  for (const [index, offset] of boundaries.slice(0, -1).entries()) {
    const coversOffset = ({ start, end }) => start <= offset && offset < end;
    const substring = text.slice(offset, boundaries[index + 1]);
    const node = matches.some(coversOffset) ? createElement("b", {}, substring) : substring;
    const mention = mentions.find(coversOffset);
    if (!mention) nodes.push(node);
    else if (mention === previousMention) nodes.at(-1).append(node);
    else
      nodes.push(
        createElement("mark", { class: POLARITIES[mention.polarity], title: data.topics[mention.topic].name }, node),
      );
    previousMention = mention;
  }
  return nodes;
}

function createCitation(review) {
  const parts = [
    `spreadsheet row ${review.row}`,
    data.segmentNames.group[review.group],
    data.segmentNames.period[review.period],
    review.rating !== null && `${data.columnNames.rating} ${review.rating}`,
    review.id && `id ${review.id}`,
    `${POLARITIES[review.polarity]} review`,
  ];
  const nodes = parts.filter(Boolean).map((part, index) => [index > 0 && " · ", createElement("bdi", {}, part)]);
  return createElement("cite", {}, nodes);
}

function createWholeReview(review, matches) {
  const mentionsByKey = new Map(review.mentions.map((mention) => [`${mention.topic} ${mention.polarity}`, mention]));
  const links = [...mentionsByKey.values()].map(({ topic, polarity }, index) => [
    index > 0 && ", ",
    createLink(
      { view: "explore", topic, polarity: POLARITIES[polarity] },
      `${data.topics[topic].name} (${POLARITIES[polarity]})`,
    ),
  ]);
  const nodes = highlightText(review.text, { start: 0, end: review.text.length }, review.mentions, matches);
  return createElement(
    "div",
    { class: "whole-review" },
    createElement("p", { dir: "auto" }, nodes),
    createElement("p", { class: "caption" }, links.length ? ["Topics: ", links] : "No topic."),
  );
}

/** Return the list item for an entry of `selectReviews`. The whole review is rendered when it is first opened. */
export function createReviewItem({ review, mentions }, patterns, isOpen) {
  const { text } = review;
  const matches = findMatches(text, patterns);
  const quotes = selectExcerpts(review, mentions, patterns).map((span) =>
    createElement(
      "blockquote",
      { dir: "auto" },
      /[^.!?\s] *$/.test(text.slice(Math.max(0, span.start - 3), span.start)) && "…",
      highlightText(text, span, mentions.length ? mentions : review.mentions, matches),
      span.end < text.trimEnd().length && !/[.!?\n]/.test(text[span.end - 1]) && "…",
    ),
  );
  const details = createElement("details", {}, createElement("summary", {}, "Whole review · ", createCitation(review)));
  details.addEventListener("toggle", () => details.append(createWholeReview(review, matches)), { once: true });
  details.open = isOpen;
  return createElement("li", {}, quotes, details);
}
