// What the daemon has: its streams, queries, tables, models, sinks and sources.

import { run } from './api.js';

export async function fetchCatalog() {
  const replies = await run('SHOW STREAMS; SHOW QUERIES; SHOW TABLES; SHOW MODELS; SHOW SINKS; SHOW SOURCES;');
  const [streams, queries, tables, models, sinks, sources] = replies.map((reply) => reply.rows);
  const faults = [
    replies[0].state_fault && `The state folder takes no writes, so senders wait: ${replies[0].state_fault}`,
    replies[0].history_fault && `The history has a fault: ${replies[0].history_fault}`,
  ].filter(Boolean);
  // The lines that no stream has taken.
  const unclaimed = replies[0].unclaimed ?? { rejected: 0, reasons: {}, examples: {} };
  return { streams, queries, tables, models, sinks, sources, unclaimed, faults };
}

export const sameName = (a, b) => a.toLowerCase() === b.toLowerCase();

export const findNamed = (items, name) => items.find((item) => sameName(item.name, name ?? ''));

// The stream at the head of a chain of queries.
export function rootStream(catalog, name) {
  const query = findNamed(catalog.queries, name);
  return query ? rootStream(catalog, query.source) : name;
}

// `item` is a row of SHOW STREAMS or SHOW QUERIES, or a reply to EXPLAIN.
export const unitOf = (item, column) => (Object.hasOwn(item?.units ?? {}, column) ? item.units[column] : '');
export const kindOf = (item, column) => (Object.hasOwn(item?.kinds ?? {}, column) ? item.kinds[column] : '');

// In the order in which they name a sensor.
export const keysOf = (plan) => plan.columns.filter((name) => plan.types[name] === 'KEY');

// The form in which a query's rows are asked for. Tails of one form cost the daemon one encoding.
export const formOf = (plan) =>
  ({ quality: 'inline', revisions: !plan.columns.some((name) => /^(revision|withdrawn)$/i.test(name)) });

// `types` is that of EXPLAIN.
export const columnsOfType = (types, ...wanted) => Object.keys(types).filter((name) => wanted.includes(types[name]));
