// Where the ticks of a plot go, and what they say.
import { DAY_MS, clockText, offsetAt } from './format.js';

// With some room, and never of no height.
export function rangeOf(values) {
  let [low, high] = [Infinity, -Infinity];
  for (const value of values) [low, high] = [Math.min(low, value), Math.max(high, value)];
  if (low > high) return null;
  const room = Math.max(high / 16 - low / 16, 1e-9 * Math.abs(high)) || 1;
  return low === high ? [low - Math.max(1, room), high + Math.max(1, room)] : [low - room, high + room];
}

export function valueTicks([low, high]) {
  const rough = high / 5 - low / 5;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = [1, 2, 5, 10].map((factor) => factor * power).find((size) => size >= rough);
  const ticks = Array.from({ length: 6 }, (_, i) => Number(((Math.ceil(low / step) + i) * step).toPrecision(12)));
  const text = (value) => (String(value).length > 12 ? value.toExponential() : String(value));
  return ticks.filter((value) => value <= high).map((value) => [value, text(value)]);
}

const MOST_TIME_TICKS = 7;
const STEPS_MS = [1, 10, 100, ...[1, 5, 15, 30, 60, 300, 900, 1800].map((seconds) => seconds * 1000),
  ...[1, 3, 6, 12, 24, 48, 168, 336].map((hours) => hours * 3_600_000)];

function monthStarts(from, to) {
  const months = [1, 2, 3, 6, 12, 24, 60, 120, 600].find((n) => (to - from) / (30 * DAY_MS * n) <= MOST_TIME_TICKS);
  const year = new Date(from).getUTCFullYear();
  return Array.from({ length: 12 + MOST_TIME_TICKS }, (_, i) => Date.UTC(year, i * months));
}

export function timeTicks(section, from, to) {
  const step = STEPS_MS.find((size) => (to - from) / size <= MOST_TIME_TICKS);
  const start = from + offsetAt(section, from);
  const locals = step ? Array.from({ length: MOST_TIME_TICKS + 2 }, (_, i) => (Math.floor(start / step) + i) * step)
    : monthStarts(start, to);
  const [, length] = [[1000, 23], [60_000, 19], [DAY_MS, 16], [Infinity, 10]].find(([below]) =>
    (step ?? DAY_MS) < below);
  return locals.map((local) => local - offsetAt(section, local - offsetAt(section, local)))
    .filter((time) => time >= from && time <= to)
    .map((time, i) => [time, clockText(section, time).slice(i > 0 && to - from < DAY_MS ? 11 : 0, length)]);
}
