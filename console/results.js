// The replies to a script, as tables.

import { html } from './dom.js';
import { formatCount, formatDigits } from './format.js';
import { hint, table } from './widgets.js';

const MAX_REPLIES = 20;
const MAX_ROWS = 200;
const LONG_CELL = 40;

function cell(value) {
  if (typeof value === 'number') return Number.isInteger(value) ? formatCount(value) : formatDigits(value, 12);
  return typeof value === 'object' && value !== null ? JSON.stringify(value) : String(value ?? '');
}

function drawReply({ rows, ...reply }) {
  const columns = Object.keys(rows[0] ?? {}).map((name) =>
    [name, (row) => cell(row[name]), rows.some((row) => cell(row[name]).length > LONG_CELL) && 'prose']);
  const beside = Object.entries(reply).filter(([name]) => !['ok', 'graphviz'].includes(name));
  return html('div', { class: 'reply' },
    rows.length > 0 ? table('Reply', columns, rows.slice(0, MAX_ROWS)) : hint('No rows.'),
    rows.length > MAX_ROWS && hint(`The first ${MAX_ROWS} of ${formatCount(rows.length)} rows.`),
    beside.length > 0 && html('pre', {}, beside.map(([name, value]) => `${name}: ${cell(value)}`).join('\n')));
}

export const drawResults = (replies) => replies.filter((reply) => reply.rows).slice(-MAX_REPLIES).map(drawReply);
