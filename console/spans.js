// The spans that the plot offers, and how far back each has to ask.

import { ALL_KEPT } from './tail.js';

const HOUR_MS = 3_600_000;
// A span of rows starts with about so much of the history, however fast its stream is.
const RECENT_BYTES = 262_144;

const ROW_SPANS = [100, 300, 1000, 5000].map((rows) => [String(rows), `${rows.toLocaleString('en')} rows`]);
const TIME_SPANS = [[1, '1 hour'], [6, '6 hours'], [24, '1 day'], [168, '1 week'], [720, '30 days']];

// `item` is a row of SHOW STREAMS or SHOW QUERIES, and `clock` that of its stream.
const reachMs = (item, clock) => Math.max(0, Date.parse(clock) - Date.parse(item?.history_from)) || 0;

// A span that the history fills to nine tenths is offered, since a week's history is seldom a whole week. The chosen
// one stays.
export function spanOptions(items, clock, chosen) {
  const reach = Math.max(...items.map((item) => reachMs(item, clock)));
  const times = TIME_SPANS.map(([hours, label]) => [`${hours}h`, label])
    .filter(([value]) => value === chosen || 0.9 * spanMsOf(value) <= reach);
  return [...ROW_SPANS, ...times, ...(reach > 0 || chosen === 'all' ? [['all', 'All that is kept']] : [])];
}

// Null for a span of rows.
export function spanMsOf(span) {
  if (span === 'all') return Infinity;
  return span.endsWith('h') ? parseInt(span, 10) * HOUR_MS : null;
}

export function sinceOf(span, item, clock) {
  if (spanMsOf(span)) return span === 'all' ? ALL_KEPT : span;
  const reach = reachMs(item, clock);
  if (reach === 0 || !(item.history_bytes > RECENT_BYTES)) return ALL_KEPT;
  return `${Math.ceil(reach * RECENT_BYTES / item.history_bytes / 1000)}s`;
}
