// What is wrong with the daemon's sinks, sources, models and queries. It shows above every view.

import { byId, html, render } from './dom.js';
import { formatCount, plural } from './format.js';
import { Rates } from './rates.js';

const MAX_ALERTS = 100;

const alert = (tone, ...text) => html('li', { class: tone }, text);
const named = (name) => html('b', {}, name);

const sinkAlerts = ({ name, fault, queued, lost }) => [
  fault && alert('bad', 'The sink ', named(name), ` is down, with ${plural(queued, 'row')} waiting: ${fault}`),
  lost > 0 && alert('warn', 'The sink ', named(name), ` has lost ${plural(lost, 'row')}.`),
];

const sourceAlert = ({ fault, connect, watch, listen, topic }) =>
  fault && alert('bad', 'The source ', named([connect ?? watch ?? listen, topic].filter(Boolean).join(' ')),
    ` has a fault: ${fault}`);

function modelAlert({ name, source, fits, failure, rejected }) {
  if (failure) {
    return fits === 0 ? alert('bad', 'The model ', named(name), ` has never been fitted: ${failure}`)
      : alert('warn', 'A fit of the model ', named(name), ` failed: ${failure}`);
  }
  return source && fits === 0 && alert('warn', 'The model ', named(name),
    ` has no fit yet, and predicts nothing. It waits for a whole segment of rows from ${source}`,
    rejected > 0 ? `, of which ${formatCount(rejected)} were rejected.` : '.');
}

const queryAlert = ({ name, suspended }) =>
  suspended && alert('bad', 'The query ', named(name), ' is suspended, since it is over a limit.');

export class Alerts {
  #rates = new Rates();

  show({ sinks, sources, models, queries, streams, unclaimed }) {
    const rate = this.#rates.measure(new Map([['unclaimed', unclaimed.rejected]]));
    // The count never falls, so it is news only while it grows, or while nothing else comes.
    const isLosing = unclaimed.rejected > 0 && (rate('unclaimed') > 0 || streams.every(({ accepted }) => !accepted));
    const alerts = [
      sinks.map(sinkAlerts), sources.map(sourceAlert), queries.map(queryAlert), models.map(modelAlert),
      isLosing && alert('bad', `No stream has taken ${plural(unclaimed.rejected, 'reading')}: `,
        Object.entries(unclaimed.examples).map(([reason, example]) => `${reason} (${example})`).join(', ')),
    ].flat(2).filter(Boolean);
    byId('alerts').hidden = alerts.length === 0;
    render(byId('alerts'), alerts.sort((a, b) => a.className.localeCompare(b.className)).slice(0, MAX_ALERTS));
  }
}
