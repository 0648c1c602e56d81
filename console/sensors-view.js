// The health of the sensors, and the readings that were not used.

import { byId, render } from './dom.js';
import { Fleet } from './fleet.js';
import { formatCount } from './format.js';
import { Tail } from './tail.js';
import { throttle } from './throttle.js';
import { badge, code, empty, table, time } from './widgets.js';

const MAX_EVENTS = 100;
const NO_STREAM = '(no stream)';

const HEALTH_COLUMNS = [
  ['Sensor', (row) => [row.stream, row.sensor, row.column].filter(Boolean).join(' · ')],
  ['Event', (row) => badge(row.event)],
  ['Seen', (row) => time(row.seen ?? row.ts)],
  ['Detail', (row) => row.detail, 'prose'],
];

const REASON_COLUMNS = [
  ['At', (row) => row.name],
  ['Reason', (row) => badge(row.reason)],
  ['Count', (row) => formatCount(row.count), 'number'],
  ['Example', (row) => row.example, 'prose'],
];

const REJECT_COLUMNS = [
  ['At', (row) => row.query ?? (row.stream || NO_STREAM)],
  ['Reason', (row) => badge(row.reason)],
  ['Time', (row) => time(row.seen ?? row.ts)],
  ['Detail', (row) => row.detail, 'prose'],
  ['Reading', (row) => code(row.raw), 'prose'],
];

const tableOr = (whyEmpty, label, columns, rows) => (rows.length > 0 ? table(label, columns, rows) : empty(whyEmpty));

function reasonRows({ streams, queries, unclaimed }) {
  return [...streams, ...queries, { ...unclaimed, name: NO_STREAM }]
    .flatMap(({ name, reasons, examples }) =>
      Object.entries(reasons).map(([reason, count]) => ({ name, reason, count, example: examples[reason] })))
    .sort((a, b) => b.count - a.count)
    .slice(0, MAX_EVENTS);
}

export class SensorsView {
  #fleet;
  #tails = null;

  constructor(refreshNow) {
    this.#fleet = new Fleet(refreshNow);
  }

  async refresh(catalog) {
    const options = { limit: MAX_EVENTS, onChange: throttle(() => this.#drawEvents()) };
    this.#tails ??= ['health', 'rejects'].map((name) => new Tail(name, `sys.${name}`, options));
    this.#drawEvents();
    render(byId('reasons'), tableOr('Nothing has been rejected.', 'Reasons', REASON_COLUMNS, reasonRows(catalog)));
    await this.#fleet.refresh(catalog);
  }

  leave() {
    this.#tails?.forEach((tail) => tail.close());
    this.#tails = null;
  }

  #drawEvents() {
    if (!this.#tails) return;
    const [health, rejects] = this.#tails.map((tail) => tail.rows.reverse());
    render(byId('health'), tableOr('No sensor has changed its state lately.', 'Events', HEALTH_COLUMNS, health));
    render(byId('rejects'), tableOr('Rejects show here while this view is open.', 'Rejects', REJECT_COLUMNS, rejects));
  }
}
