// How often a query's error bars have held in the daemon's own tests.

import { byId, render } from './dom.js';
import { formatCount } from './format.js';
import { badge, clipped, code, empty, hint, table } from './widgets.js';

const TESTS = {
  reading: 'A reading, hidden and predicted',
  mean: 'A mean, hidden and predicted',
  gap: 'A window with a block hidden',
  fill: 'A fill of hidden readings',
  twin: 'A reading against its twin',
  twin_mean: 'A mean against its twin',
};

const percent = (share) => `${Number((share * 100).toFixed(1))}%`;

// Chance alone costs a few tests, and real sensors a point or two.
function stateOf({ coverage, tests }, level) {
  const missed = (1 - coverage) - 2 * Math.sqrt(level * (1 - level) / tests);
  return missed <= (1 - level) + 0.03 ? 'met' : 'unmet';
}

export function showCalibration({ level, rows }) {
  render(byId('calibration'), rows.length === 0 ? empty('No tests yet. They start after about 100 readings.') : [
    table('Tests of the error bars', [
      ['Column', (row) => code(clipped(row.column))],
      ['Test', (row) => TESTS[row.test], 'prose'],
      ['The bar held', (row) => badge(stateOf(row, level), percent(row.coverage))],
      ['Tests', (row) => formatCount(row.tests), 'number'],
    ], rows),
    hint(`The error bars should hold in ${percent(level)} of the tests. Only twins can show a slow drift.`),
  ]);
}
