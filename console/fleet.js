// The list of sensors. The daemon searches, counts and orders them, and sends one page.

import { findSensors } from './api.js';
import { findNamed, unitOf } from './catalog.js';
import { byId, html, render, setOptions } from './dom.js';
import { formatCount, formatReading, formatShare, plural, withUnit } from './format.js';
import { linkTo } from './route.js';
import { badge, clipped, empty, table, time } from './widgets.js';

const PAGE = 50;
const MAX_VALUES = 4;

const total = (counts) => Object.values(counts).reduce((sum, count) => sum + count, 0);

// The columns in trouble come first.
function latestValues(sensor) {
  const isSound = ([, { state }]) => state === 'ok';
  const columns = Object.entries(sensor.columns).sort((a, b) => isSound(a) - isSound(b));
  const reading = ([name, { value, state, accuracy, confidence, completeness }]) => html('span', { class: 'reading' },
    clipped(name), ' ', html('b', {}, withUnit(formatReading(value, accuracy + confidence), unitOf(sensor, name))),
    state !== 'ok' && badge(state),
    completeness !== null && completeness < sensor.completeness - 0.01 && ` (${formatShare(completeness)} complete)`);
  return [columns.slice(0, MAX_VALUES).map(reading),
    columns.length > MAX_VALUES && html('span', { class: 'hint' }, `and ${columns.length - MAX_VALUES} more`)];
}

const causesByColumn = (sensor) => Object.entries(sensor.causes_by_query).flatMap(([query, columns]) =>
  Object.entries(columns).map(([column, counts]) => ({ query, column, counts })));

// The most common first. The count of each query and column is in the tooltip.
function causesOf(sensor) {
  const listed = (counts) => Object.entries(counts).sort((a, b) => b[1] - a[1])
    .map(([cause, count]) => `${formatCount(count)} ${cause}`).join(', ');
  const title = causesByColumn(sensor).map(({ query, column, counts }) => `${query} · ${column}: ${listed(counts)}`);
  // Those that a POINT has only blanked are among the causes already.
  const rejected = sensor.rejected - (sensor.causes.point ?? 0);
  const counts = rejected > 0 ? { ...sensor.causes, rejected } : sensor.causes;
  return html('span', { class: 'causes', title: title.join('\n') }, listed(counts));
}

// The plot in which its trouble shows best. If no query keeps it apart from other sensors, that is its stream's.
function plotOf(sensor, queriesByStream) {
  const queries = Object.hasOwn(queriesByStream, sensor.stream) ? queriesByStream[sensor.stream] : [];
  const causes = causesByColumn(sensor).sort((a, b) => total(b.counts) - total(a.counts));
  const most = causes.find(({ query }) => queries.includes(query));
  const troubled = Object.keys(sensor.columns).find((name) => sensor.columns[name].state !== 'ok');
  const query = most?.query ?? queries[0] ?? sensor.stream;
  return linkTo('live', query, { keys: sensor.keys, column: (most ?? causes[0])?.column ?? troubled });
}

const columnsFor = (queries) => [
  ['Sensor', (sensor) =>
    html('a', { href: plotOf(sensor, queries) }, html('b', {}, clipped(sensor.sensor || '(no keys)')))],
  ['State', (sensor) => [badge(sensor.condition), sensor.state !== 'ok' && [' ', badge(sensor.state)]]],
  ['Stream', (sensor) => sensor.stream],
  ['Latest', latestValues, 'list'],
  ['Causes', causesOf, 'list'],
  ['Lately', (sensor) => formatShare(sensor.recent_causes), 'number'],
  ['Complete', (sensor) => formatShare(sensor.completeness), 'number'],
  ['Readings', (sensor) => formatCount(sensor.readings), 'number'],
  ['Last heard', (sensor) => time(sensor.last), 'number'],
];

// As the daemon searches, so that rows which no longer match go before it has answered.
function matches({ stream, sensor, state, condition, causes }, search) {
  const text = [stream, sensor, condition, state === 'ok' ? '' : state, ...Object.keys(causes)].join(' ').toLowerCase();
  return search.toLowerCase().split(' ').every((word) => text.includes(word));
}

export class Fleet {
  #catalog = null;
  #reply = null;
  // The question that `#reply` answers.
  #answered = null;
  #condition = null;
  #offset = 0;
  #refreshNow;

  constructor(refreshNow) {
    this.#refreshNow = refreshNow;
    for (const id of ['sensor-filter', 'sensor-order', 'sensor-stream']) byId(id).oninput = () => this.#turnTo(0);
    byId('sensor-previous').onclick = () => this.#turnTo(Math.max(0, this.#offset - PAGE));
    byId('sensor-next').onclick = () => this.#turnTo(this.#offset + PAGE);
  }

  async refresh(catalog) {
    setOptions(byId('sensor-stream'), [['', 'All streams'], ...catalog.streams.map(({ name }) => name)]);
    byId('sensor-stream').hidden = catalog.streams.length < 2;
    const question = this.#question();
    const reply = await findSensors(question);
    if (JSON.stringify(question) !== JSON.stringify(this.#question())) return;
    // The last page may have emptied.
    if (this.#offset > 0 && this.#offset >= reply.matching) {
      return this.#turnTo(PAGE * Math.max(0, Math.ceil(reply.matching / PAGE) - 1));
    }
    for (const sensor of reply.rows) sensor.units = findNamed(catalog.streams, sensor.stream)?.units;
    [this.#catalog, this.#reply, this.#answered] = [catalog, reply, question];
    this.#draw();
  }

  #question() {
    const [search, order, stream] = ['filter', 'order', 'stream'].map((name) => byId(`sensor-${name}`).value);
    return { search, order, stream, condition: this.#condition, offset: this.#offset, limit: PAGE };
  }

  #turnTo(offset) {
    this.#offset = offset;
    byId('sensor-list').firstElementChild?.scrollTo({ top: 0 });
    if (this.#reply) this.#draw();
    this.#refreshNow();
  }

  #counts() {
    const toggle = (condition) => {
      this.#condition = this.#condition === condition ? null : condition;
      this.#turnTo(0);
    };
    return Object.entries(this.#reply.conditions).map(([condition, count]) =>
      (count > 0 || condition === this.#condition) && html('button', {
        type: 'button', class: 'count', 'aria-pressed': String(condition === this.#condition), 'data-key': condition,
        onclick: () => toggle(condition),
      }, badge(condition, `${formatCount(count)} ${condition}`)));
  }

  #whyEmpty(isAnswered) {
    if (!isAnswered) return 'Searching…';
    if (this.#reply.sensors > 0) return 'No sensor matches.';
    if (this.#catalog.streams.length > 0) return 'No sensor has been heard. Each shows with its first reading.';
    return ['There is no stream yet. ', html('a', { href: '#build' }, 'Create one.')];
  }

  #draw() {
    const { rows, sensors, matching, queries } = this.#reply;
    const { search } = this.#question();
    const { offset } = this.#answered;
    const isAnswered = search === this.#answered.search;
    const shown = isAnswered ? rows : rows.filter((sensor) => matches(sensor, search));
    render(byId('sensor-counts'), this.#counts());
    render(byId('sensor-list'),
      shown.length > 0 ? table('Sensors', columnsFor(queries), shown) : empty(this.#whyEmpty(isAnswered)));
    const among = matching < sensors ? `${formatCount(matching)} that match, among ` : '';
    byId('sensor-place').textContent = rows.length === 0 ? ''
      : `${formatCount(offset + 1)} to ${formatCount(offset + rows.length)} of ${among}${plural(sensors, 'sensor')}.`;
    byId('sensor-previous').hidden = byId('sensor-next').hidden = matching <= PAGE;
    byId('sensor-previous').disabled = this.#offset === 0;
    byId('sensor-next').disabled = this.#offset + PAGE >= matching;
  }
}
