// The selection as a CSV file, with a row for each review.
import { data, POLARITIES } from "./data.js";
import { createElement } from "./dom.js";

const BYTE_ORDER_MARK = "\ufeff"; // Excel needs it to detect UTF-8.

/** Quote a cell, with an apostrophe before text that a spreadsheet would evaluate as a formula. */
function formatCell(value) {
  if (typeof value !== "string") return value ?? "";
  const inert = /^(\t|\s*[-+=@])/.test(value) ? `'${value}` : value;
  return `"${inert.replaceAll('"', '""')}"`;
}

function joinDistinct(values) {
  return [...new Set(values)].join(" | ");
}

function formatCsv(selection) {
  const { group, period, rating } = data.columnNames;
  const getMentions = ({ review, mentions }) => (mentions.length ? mentions : review.mentions);
  const formatTopic = ({ topic, polarity }) => `${data.topics[topic].name}: ${POLARITIES[polarity]}`;
  const columns = [
    ["spreadsheet_row", ({ review }) => review.row],
    selection.some(({ review }) => review.id) && ["id", ({ review }) => review.id],
    group && [group, ({ review }) => data.segmentNames.group[review.group]],
    period && [period, ({ review }) => data.segmentNames.period[review.period]],
    rating && [rating, ({ review }) => review.rating],
    ["review_polarity", ({ review }) => POLARITIES[review.polarity]],
    ["topics", (entry) => joinDistinct(getMentions(entry).map(formatTopic))],
    [
      "quotes",
      (entry) => joinDistinct(getMentions(entry).map(({ start, end }) => entry.review.text.slice(start, end))),
    ],
    ["text", ({ review }) => review.text],
  ].filter(Boolean);
  const rows = [
    columns.map(([name]) => name),
    ...selection.map((entry) => columns.map(([, getValue]) => getValue(entry))),
  ];
  return rows.map((row) => `${row.map(formatCell).join(",")}\r\n`).join("");
}

export function downloadSelection(selection) {
  const url = URL.createObjectURL(new Blob([BYTE_ORDER_MARK, formatCsv(selection)], { type: "text/csv" }));
  createElement("a", { href: url, download: "reviews.csv" }).click();
  setTimeout(() => URL.revokeObjectURL(url), 60_000);
}
