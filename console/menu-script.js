// Writes the script for a set of choices from the menu.

import { quoteName } from './format.js';

// The other families look only at the target's own past, and need no CREATE MODEL.
export const isRegression = (family) => !['trend', 'auto'].includes(family);

const clause = (keyword, rest) => `${keyword.padEnd(7)} ${rest}`;

function condition({ column, low, high }) {
  const name = quoteName(column);
  if (low && high) return `${name} BETWEEN ${low} AND ${high}`;
  return low ? `${name} >= ${low}` : `${name} <= ${high}`;
}

// The stages that the model and the query share, so that it learns from the rows that it will judge.
function preparation({ stream, ranges, blankOutside, table, joinColumns }) {
  return [
    clause('FROM', quoteName(stream)),
    ...ranges.map((range) => clause('POINT', condition(range) + (blankOutside ? ' ELSE NULL' : ''))),
    ...(table ? [clause('JOIN', `${quoteName(table)} USING (${joinColumns.map(quoteName).join(', ')})`)] : []),
  ];
}

function createModel(choices) {
  const { model, stream, target, predictors, family, segment, perSensor } = choices;
  const stages = preparation(choices);
  const source = stages.length === 1 ? quoteName(stream) : `(${stages.join('\n         ')})`;
  return [
    `CREATE MODEL ${quoteName(model)}`,
    clause('ON', source),
    clause('PREDICT', `${quoteName(target)} FROM ${predictors.join(', ')}`),
    clause('USING', family),
    clause('TRAIN', `OVER ${segment} ROWS EVERY ${segment} ROWS${perSensor ? ' PER SENSOR' : ''}`),
  ];
}

function method({ family, model, segment }) {
  if (isRegression(family)) return `model(${quoteName(model)})`;
  return family === 'trend' ? `trend(window => ${segment})` : family;
}

function createQuery(choices) {
  const target = quoteName(choices.target);
  // The mean of a counter says nothing of what it has counted.
  const aggregate = choices.kind.startsWith('COUNTER') ? 'increase' : 'avg';
  const averaging = [
    clause('SMOOTH', `${aggregate}(${target}) AS ${target} OVER AUTO(2 TO 200) ROWS`),
    clause('REQUIRE', `confidence(${target}) <= ${choices.confidence}`),
  ];
  return [
    `CREATE QUERY ${quoteName(choices.query)} AS`,
    ...preparation(choices),
    clause('SMOOTH', `${target} USING ${method(choices)}`),
    ...(choices.confidence ? averaging : []),
  ];
}

export function writeScript(choices) {
  const statements = [...(isRegression(choices.family) ? [createModel(choices)] : []), createQuery(choices)];
  return statements.map((lines) => `${lines.join('\n')};\n`).join('\n');
}

// What keeps the choices from making a sensible script, or ''.
export function findProblem({ ranges, family, predictors, segment }) {
  const reversed = ranges.find(({ low, high }) => low && high && Number(low) > Number(high));
  if (reversed) return `The lowest ${reversed.column} is above the highest.`;
  if (isRegression(family) && predictors.length === 0) return 'Choose at least one predictor.';
  if (family !== 'auto' && !/^[1-9]\d*$/.test(segment)) return 'The segment is a whole number of rows.';
  return '';
}
