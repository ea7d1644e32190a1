// Text formats. The number formats match those of `findings.py`.
import { data } from "./data.js";

export function formatNumber(number) {
  return number.toLocaleString("en");
}

export function capitalizeWord(word) {
  return word[0].toUpperCase() + word.slice(1);
}

export function formatCount(count, noun = "review") {
  return `${formatNumber(count)} ${noun}${count === 1 ? "" : "s"}`;
}

/** Format `fraction` so that it reads 0% or 100% only if it is exactly 0 or 1. */
export function formatPercentage(fraction) {
  if (fraction > 0 && fraction < 0.001) return "<0.1%";
  if (fraction > 0 && fraction < 0.0095) return `${(100 * fraction).toFixed(1)}%`;
  return fraction >= 0.995 && fraction < 1 ? ">99%" : `${formatInteger(100 * fraction)}%`;
}

/** Return a percentage, or "2 of 3" if `total` is too small for one. */
export function formatFraction(count, total) {
  return total >= data.minTextsForPercentage ? formatPercentage(count / total) : `${count} of ${total}`;
}

const formatInteger = new Intl.NumberFormat("en", { maximumFractionDigits: 0, roundingMode: "halfEven" }).format;
