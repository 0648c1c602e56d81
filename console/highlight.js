// Colours a script, and marks the place of an error in it.

import { html } from './dom.js';

const KEYWORDS = `accuracy alter and angle arbitrate as at auto between by checkpoint compress counter create
  deadband deduplicate delay drop else every explain export flag flush from history int into join keep key lateness
  merge minimize model noise none not null on or over pareto per point predict pulses quality query real repeats
  replace replay reprocess require resample revisions rows sample select sensor show smooth spectrum
  source steps stream table text time to train tune unit using validate virtualize where with
  within wraps`.trim().split(/\s+/).join('|').toUpperCase();

// No word is reserved, so only capitals count as keywords: a column named `time` stays plain.
const TOKENS = new RegExp(
  `(?<comment>--.*)|(?<string>'[^']*'?|"[^"]*"?)|(?<number>\\b\\d[\\w.]*%?)|(?<keyword>\\b(?:${KEYWORDS})\\b)`, 'g');

function colour(text) {
  const pieces = [];
  let end = 0;
  for (const match of text.matchAll(TOKENS)) {
    const kind = Object.keys(match.groups).find((name) => match.groups[name]);
    pieces.push(text.slice(end, match.index), html('span', { class: kind }, match[0]));
    end = match.index + match[0].length;
  }
  return [...pieces, text.slice(end)];
}

// The daemon counts lines and characters from 1, and its excerpt underlines the whole culprit.
export function locate(script, error) {
  if (!error?.line) return null;
  const lines = script.split('\n');
  const line = Math.min(error.line, lines.length) - 1;
  const characters = [...lines[line]];
  const length = error.excerpt?.match(/\^~*$/)?.[0].length ?? 1;
  const offset = (count) => characters.slice(0, count).join('').length;
  const lineStart = lines.slice(0, line).reduce((sum, text) => sum + text.length + 1, 0);
  return { line, lineStart, start: offset(error.column - 1), end: offset(error.column - 1 + length) };
}

export function highlight(script, place) {
  return script.split('\n').map((text, line) => {
    if (line !== place?.line) return html('div', {}, colour(text));
    const { start, end } = place;
    return html('div', { class: 'faulty' },
      colour(text.slice(0, start)), html('mark', {}, text.slice(start, end) || ' '), colour(text.slice(end)));
  });
}
