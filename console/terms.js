// The measures that a query can be held to.

import { quoteName } from './format.js';

// The daemon lists some only once they are asked for. Those are offered wherever the measure in `like` is.
const MEASURES = {
  confidence: { comparison: '<=', example: '0.2' },
  accuracy: { comparison: '<=', example: '0.5' },
  completeness: { comparison: '>=', example: '90%' },
  amount: { comparison: '>=', example: '30' },
  timeliness: { comparison: '<=', example: '30s' },
  granularity: { comparison: '<=', example: '5m' },
  error: { comparison: '<=', example: '0.2', like: 'accuracy' },
  rows: { comparison: '<=', example: '500/d', like: 'volume' },
  bytes: { comparison: '<=', example: '1MB/d', like: 'volume' },
  volume: { comparison: '<=', example: '100/s' },
  work: { comparison: '<=', example: '1000/s' },
  quality_window: { comparison: '<=', example: '50' },
};

export const describeTerm = (term) => MEASURES[term.split('(')[0]];

export const writeTerm = (measure, column) => (column ? `${measure}(${quoteName(column)})` : measure);

// The daemon's reports leave a column's name unquoted.
export const quoteTerm = (term) => writeTerm(...term.match(/^(\w+)(?:\((.*)\))?$/s).slice(1));

// From a reply to SHOW QUALITY, as they are written in a statement: `confidence(temp)`, `work`.
export function termsOf(quality) {
  const terms = Object.keys(MEASURES).flatMap((name) => quality.measures
    .filter(({ measure }) => measure === (MEASURES[name].like ?? name))
    .map(({ column }) => writeTerm(name, name !== 'quality_window' && column)));
  return [...new Set(terms)];
}
