// How far back the history of each stream and query reaches, and what is being worked out again.

import { byId, render } from './dom.js';
import { formatBytes, formatCount } from './format.js';
import { badge, empty, table, time } from './widgets.js';

const MAX_ROWS = 300;

function work({ reprocess, revising }) {
  if (!reprocess) return revising ? badge('tuning', 'revising') : '';
  return [badge('tuning', `reprocessing, ${Math.floor(reprocess.progress * 100)}%`),
    reprocess.from && [' from ', time(reprocess.from)], reprocess.to && [' to ', time(reprocess.to)]];
}

const count = (name) => (item) => (item[name] == null ? '' : formatCount(item[name]));

export function showKept({ streams, queries }) {
  const items = [...streams, ...queries].slice(0, MAX_ROWS);
  render(byId('kept'), items.length === 0 ? empty('There is no stream yet.') : table('History', [
    ['Name', (item) => item.name],
    ['Kept since', (item) => (item.history_from ? time(item.history_from) : 'nothing is kept')],
    ['Size', (item) => formatBytes(item.history_bytes ?? 0), 'number'],
    ['Conflicting readings', count('conflicting'), 'number'],
    ['Revised rows', count('revised'), 'number'],
    ['Work', work],
  ], items));
}
