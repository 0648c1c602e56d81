// What stretch of the history the plot shows, and what it asks the daemon for.

import { parseTime } from './format.js';
import { widthOver } from './plotted-rows.js';
import { ALL_KEPT } from './tail.js';

const HOUR_MS = 3_600_000;
// About one for each pixel.
const STRETCHES = 1200;
// A span of rows starts with about so much of the history, however fast its stream is.
const RECENT_BYTES = 262_144;

export const DEFAULT_SPAN = '300';
export const SPANS = [
  ...[100, 300, 1000, 5000].map((rows) => [String(rows), `${rows.toLocaleString('en')} rows`]),
  ...[[1, 'hour'], [6, '6 hours'], [24, 'day'], [168, 'week'], [720, '30 days'], [8760, 'year']]
    .map(([hours, label]) => [`${hours}h`, `Last ${label}`]),
  ['all', 'All that is kept'],
];

// A fixed range has `from` and `to`. The others follow the present, and have `rows` or `lengthMs`.
export function spanOf(route) {
  const [from, to] = [route.from, route.to].map(parseTime);
  if (from < to) return { name: 'range', from, to, lengthMs: to - from };
  const name = SPANS.some(([value]) => value === route.span) ? route.span : DEFAULT_SPAN;
  if (name === 'all') return { name, lengthMs: Infinity };
  return name.endsWith('h') ? { name, lengthMs: parseInt(name, 10) * HOUR_MS } : { name, rows: Number(name) };
}

// `item` is a row of SHOW STREAMS or SHOW QUERIES, and `clock` that of its stream.
const reachMs = (item, clock) => Math.max(0, Date.parse(clock) - Date.parse(item?.history_from)) || 0;

// The newest bytes of the history, `depth` times over.
export function recentSince(item, clock, depth = 1) {
  const share = depth * RECENT_BYTES / item?.history_bytes;
  const reach = reachMs(item, clock);
  return reach > 0 && share < 1 ? `${Math.ceil(reach * share / 1000)}s` : ALL_KEPT;
}

// The ends of the time axis, or null if the rows decide.
export function windowOf(span, items, clock) {
  if (span.name === 'range') return [span.from, span.to];
  const length = Math.min(span.lengthMs, Math.max(...items.map((item) => reachMs(item, clock))));
  return length > 0 ? [Date.parse(clock) - length, Date.parse(clock)] : null;
}

export const stretchMsOf = (window) => (window ? widthOver((window[1] - window[0]) / STRETCHES) : 0);

// For a span of time. A range takes in `marginMs` on each side, so that its line runs to the edges.
export function periodOf(span, marginMs) {
  if (span.name !== 'range') return { since: span.name === 'all' ? ALL_KEPT : span.name };
  const [since, until] = [span.from - marginMs, span.to + marginMs].map((time) => new Date(time).toISOString());
  return { since, until };
}
