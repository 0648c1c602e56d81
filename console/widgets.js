// Small pieces that several views share.

import { html } from './dom.js';
import { formatTime } from './format.js';

const TONES = new Map([
  ['good', ['ok', 'met', 'recovered', 'running']],
  ['warn', ['tuning', 'stuck', 'shifted', 'outvoted', 'spiking', 'doubted', 'rollback']],
  ['bad', ['unmet', 'silent', 'faulty']],
].flatMap(([tone, states]) => states.map((state) => [state, tone])));

export const badge = (state, text = state) => html('span', { class: `badge ${TONES.get(state) ?? ''}` }, text);

export const empty = (...text) => html('p', { class: 'empty' }, text);

export const hint = (...text) => html('p', { class: 'hint' }, text);

export const code = (text) => html('code', {}, text);

export const time = (stamp) => html('time', { datetime: stamp, title: stamp }, formatTime(Date.parse(stamp)));

// Each column is a title, a function from a row to its cell, and perhaps a class.
export function table(label, columns, rows) {
  const head = columns.map(([title, , style]) => html('th', { scope: 'col', class: style }, title));
  const line = (row) => html('tr', {}, columns.map(([, cell, style]) => html('td', { class: style }, cell(row))));
  return html('div', { class: 'scroll', tabindex: 0, role: 'group', 'aria-label': label },
    html('table', {}, html('thead', {}, html('tr', {}, head)), html('tbody', {}, rows.map(line))));
}
