// Small pieces that several views share.

import { html } from './dom.js';
import { formatTime } from './format.js';

const LONG_TEXT = 20;
const TONES = new Map([
  ['good', ['ok', 'met', 'recovered', 'running', 'good']],
  ['warn', ['tuning', 'stuck', 'shifted', 'outvoted', 'spiking', 'doubted', 'rollback']],
  ['bad', ['unmet', 'silent', 'faulty', 'bad']],
].flatMap(([tone, states]) => states.map((state) => [state, tone])));

export const badge = (state, text = state) => html('span', { class: `badge ${TONES.get(state) ?? ''}` }, text);

export const empty = (...text) => html('p', { class: 'empty' }, text);

export const hint = (...text) => html('p', { class: 'hint' }, text);

export const code = (text) => html('code', {}, text);

export const time = (stamp) => html('time', { datetime: stamp, title: stamp }, formatTime(Date.parse(stamp)));

// A long name wraps, and is then cut short, so that it leaves room for what stands beside it.
export const clipped = (text) =>
  (text.length > LONG_TEXT ? html('span', { class: 'clipped', title: text }, text) : text);

// Each column is a title, a function from a row to its cell, and perhaps a class.
export function table(label, columns, rows) {
  const fit = (content, style) => (typeof content === 'string' && style !== 'prose' ? clipped(content) : content);
  const head = columns.map(([title, , style]) => html('th', { scope: 'col', class: style }, fit(title)));
  const line = (row) =>
    html('tr', {}, columns.map(([, cell, style]) => html('td', { class: style }, fit(cell(row), style))));
  return html('div', { class: 'scroll', tabindex: 0, role: 'group', 'aria-label': label },
    html('table', {}, html('thead', {}, html('tr', {}, head)), html('tbody', {}, rows.map(line))));
}
