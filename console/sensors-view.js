// The health of the sensors, and the readings that were not used.

import { run } from './api.js';
import { findNamed, unitOf } from './catalog.js';
import { byId, html, render } from './dom.js';
import { formatCount, formatReading, formatShare, plural, withUnit } from './format.js';
import { Tail } from './tail.js';
import { throttle } from './throttle.js';
import { badge, code, empty, hint, table, time } from './widgets.js';

const MAX_SENSORS = 200;
const MAX_EVENTS = 100;

const latestValues = (sensor) => Object.entries(sensor.columns).map(([name, { value, state }]) =>
  html('span', { class: 'reading' }, `${name} `, html('b', {}, withUnit(formatReading(value), unitOf(sensor, name))),
    state !== 'ok' && badge(state)));

// The most common first. The count of each query and column is in the tooltip.
function causesOf(sensor) {
  const listed = (counts) => Object.entries(counts).sort((a, b) => b[1] - a[1])
    .map(([cause, count]) => `${formatCount(count)} ${cause}`).join(', ');
  const title = Object.entries(sensor.causes_by_query).flatMap(([query, columns]) =>
    Object.entries(columns).map(([column, counts]) => `${query} · ${column}: ${listed(counts)}`)).join('\n');
  return html('span', { class: 'causes', title }, listed(sensor.causes));
}

const CONDITIONS = ['faulty', 'doubted', 'ok'];

const SENSOR_COLUMNS = [
  ['Sensor', (sensor) => html('b', {}, sensor.sensor || '(no keys)')],
  ['State', (sensor) => [badge(sensor.condition), sensor.state !== 'ok' && [' ', badge(sensor.state)]]],
  ['Stream', (sensor) => sensor.stream],
  ['Latest', latestValues],
  ['Causes', causesOf],
  ['Lately', (sensor) => formatShare(sensor.recent_causes), 'number'],
  ['Complete', (sensor) => formatShare(sensor.completeness), 'number'],
  ['Readings', (sensor) => formatCount(sensor.readings), 'number'],
  ['Last heard', (sensor) => time(sensor.last), 'number'],
];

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
  ['At', (row) => row.query ?? row.stream],
  ['Reason', (row) => badge(row.reason)],
  ['Time', (row) => time(row.seen ?? row.ts)],
  ['Detail', (row) => row.detail, 'prose'],
  ['Reading', (row) => code(row.raw), 'prose'],
];

const tableOr = (whyEmpty, label, columns, rows) => (rows.length > 0 ? table(label, columns, rows) : empty(whyEmpty));

function reasonRows({ streams, queries }) {
  return [...streams, ...queries]
    .flatMap(({ name, reasons, examples }) =>
      Object.entries(reasons).map(([reason, count]) => ({ name, reason, count, example: examples[reason] })))
    .sort((a, b) => b.count - a.count)
    .slice(0, MAX_EVENTS);
}

export class SensorsView {
  #sensors = { rows: [], sensors: 0 };
  #tails = null;

  constructor() {
    byId('sensor-filter').oninput = () => this.#drawSensors();
  }

  async refresh(catalog) {
    [this.#sensors] = await run('SHOW SENSORS;');
    for (const sensor of this.#sensors.rows) sensor.units = findNamed(catalog.streams, sensor.stream)?.units;
    if (!this.#tails) {
      const options = { limit: MAX_EVENTS, onChange: throttle(() => this.#drawEvents()) };
      this.#tails = ['sys.health', 'sys.rejects'].map((name) => new Tail(name, options));
    }
    this.#drawSensors();
    this.#drawEvents();
    render(byId('reasons'), tableOr('Nothing has been rejected.', 'Reasons', REASON_COLUMNS, reasonRows(catalog)));
  }

  leave() {
    this.#tails?.forEach((tail) => tail.close());
    this.#tails = null;
  }

  #drawSensors() {
    const { rows, sensors: total } = this.#sensors;
    const filter = byId('sensor-filter').value.trim().toLowerCase();
    const rank = (sensor) => CONDITIONS.indexOf(sensor.condition);
    const words = ({ stream, sensor, state, condition, causes }) =>
      [stream, sensor, condition, state === 'ok' ? '' : state, ...Object.keys(causes)].join(' ').toLowerCase();
    const shown = rows
      .filter((sensor) => words(sensor).includes(filter))
      .sort((a, b) => rank(a) - rank(b))
      .slice(0, MAX_SENSORS);
    render(byId('sensor-counts'), CONDITIONS.map((condition) => {
      const count = rows.filter((sensor) => sensor.condition === condition).length;
      return count > 0 && badge(condition, `${formatCount(count)} ${condition}`);
    }));
    const whyEmpty = total > 0 ? 'No sensor matches.' : 'No sensor has been heard. Each shows with its first reading.';
    render(byId('sensor-list'), tableOr(whyEmpty, 'Sensors', SENSOR_COLUMNS, shown),
      shown.length < total && hint(`${formatCount(shown.length)} of ${plural(total, 'sensor')}.`));
  }

  #drawEvents() {
    if (!this.#tails) return;
    const [health, rejects] = this.#tails.map((tail) => tail.rows.reverse());
    render(byId('health'), tableOr('No sensor has changed its state lately.', 'Events', HEALTH_COLUMNS, health));
    render(byId('rejects'), tableOr('Rejects show here while this view is open.', 'Rejects', REJECT_COLUMNS, rejects));
  }
}
