// Follows a query and its stream, and gives the plot the rows of the chosen column and sensor.

import { columnsOfType, unitOf } from './catalog.js';
import { byId, setOptions } from './dom.js';
import { formatColumn, plural } from './format.js';
import { Plot } from './plot.js';
import { Tail } from './tail.js';
import { throttle } from './throttle.js';

const MAX_CLEANED_ROWS = 5000;
const MAX_RAW_ROWS = 10_000;
const MAX_SENSORS = 1000;

const numericColumns = (plan) => [...columnsOfType(plan.types, 'REAL'), ...columnsOfType(plan.types, 'INT')];
const columnOptions = (plan) => numericColumns(plan).map((name) => [name, formatColumn(name, unitOf(plan, name))]);
const timeColumn = (plan) => columnsOfType(plan.types, 'TIME')[0];
const inOrder = new Intl.Collator('en', { numeric: true }).compare;

function cleanedPoint(row, time, column) {
  const confidence = row[`${column}_confidence`];
  return {
    time: Date.parse(row[time]),
    value: row[column],
    // With no bound on the confidence there is no honest band to draw.
    error: confidence == null ? null : confidence + row[`${column}_accuracy`],
    completeness: row[`${column}_completeness`],
    repaired: row[`${column}_repaired`] === true,
    cause: row[`${column}_cause`],
  };
}

export class Comparison {
  #plot = new Plot();
  #drawSoon = throttle(() => this.#draw());
  #query = null;
  #stream = null;
  #keys = [];
  #sharedKeys = [];
  // From a sensor's keys, as JSON, to a row that has them.
  #sensors = new Map();
  #sensor = null;
  #cleaned = null;
  #raw = null;

  constructor() {
    for (const id of ['live-raw', 'live-span', 'live-fit']) byId(id).onchange = () => this.#draw();
    byId('live-column').onchange = () => {
      this.#offerRawColumns();
      this.#plot.resetZoom();
      this.#draw();
    };
    // Only one sensor's rows are kept, so another's are asked for anew.
    byId('live-sensor').onchange = (event) => {
      this.#sensor = event.target.value;
      this.#open();
    };
  }

  // Each is a reply to EXPLAIN, with its `name`.
  show(query, stream) {
    const changed = query.statement !== this.#query?.statement || stream.statement !== this.#stream.statement;
    if (changed) {
      this.#query = query;
      this.#stream = stream;
      this.#keys = columnsOfType(query.types, 'KEY');
      this.#sharedKeys = this.#keys.filter((key) => Object.hasOwn(stream.types, key));
      this.#sensors.clear();
      this.#sensor = null;
      const repaired = numericColumns(query).find((column) => `${column}_repaired` in query.types);
      byId('live-column').replaceChildren();
      setOptions(byId('live-column'), columnOptions(query), repaired);
      this.#offerRawColumns();
    }
    if (changed || !this.#cleaned) this.#open();
  }

  close() {
    this.#cleaned?.close();
    this.#raw?.close();
    this.#cleaned = this.#raw = null;
  }

  #offerRawColumns() {
    const columns = numericColumns(this.#stream);
    const namesake = columns.find((column) => column === byId('live-column').value);
    byId('live-raw').replaceChildren();
    setOptions(byId('live-raw'), [...columnOptions(this.#stream), ['', 'none']],
      namesake ?? (columns.length === 1 ? columns[0] : ''));
  }

  #open() {
    this.close();
    const onChange = this.#drawSoon;
    this.#cleaned = new Tail(this.#query.name,
      { limit: MAX_CLEANED_ROWS, quality: 'inline', keep: (row) => this.#noteSensor(row), onChange });
    this.#raw = new Tail(this.#stream.name, { limit: MAX_RAW_ROWS, keep: (row) => this.#feedsSensor(row), onChange });
    this.#plot.resetZoom();
    this.#drawSoon();
  }

  // Says whether the row is the chosen sensor's. The first to be heard is chosen.
  #noteSensor(row) {
    const sensor = JSON.stringify(this.#keys.map((key) => row[key]));
    if (!this.#sensors.has(sensor) && this.#sensors.size < MAX_SENSORS) this.#sensors.set(sensor, row);
    this.#sensor ??= sensor;
    return sensor === this.#sensor;
  }

  // After a MERGE the query has fewer keys than the stream, and so a whole group's readings match.
  #feedsSensor(row) {
    const chosen = this.#sensors.get(this.#sensor);
    return !chosen || this.#sharedKeys.every((key) => String(row[key]) === chosen[key]);
  }

  #offerSensors() {
    const label = (row) => (this.#keys.length ? this.#keys.map((key) => row[key] || "''").join(', ') : 'all');
    const options = [...this.#sensors].map(([sensor, row]) => [sensor, label(row)]);
    setOptions(byId('live-sensor'), options.sort((a, b) => inOrder(a[1], b[1])), this.#sensor);
    if (this.#sensor && byId('live-sensor').value !== this.#sensor) byId('live-sensor').value = this.#sensor;
  }

  #points() {
    const column = byId('live-column').value;
    const rawColumn = byId('live-raw').value;
    const span = Number(byId('live-span').value);
    const [time, rawTime] = [this.#query, this.#stream].map(timeColumn);
    const cleaned = this.#cleaned.rows.slice(-span).map((row) => cleanedPoint(row, time, column));
    const start = cleaned[0]?.time ?? -Infinity;
    const raw = this.#raw.rows
      .filter((row) => typeof row[rawColumn] === 'number' && this.#feedsSensor(row))
      .map((row) => ({ time: Date.parse(row[rawTime]), value: row[rawColumn] }))
      .filter((point) => point.time >= start);
    const isOneSensor = this.#sharedKeys.length === columnsOfType(this.#stream.types, 'KEY').length;
    const units = { cleaned: unitOf(this.#query, column), raw: unitOf(this.#stream, rawColumn) };
    const [marksRepairs, marksCauses] = ['repaired', 'cause'].map((mark) => `${column}_${mark}` in this.#query.types);
    return { cleaned, raw, units, isOneSensor, marksRepairs, marksCauses };
  }

  #notes({ cleaned, raw }) {
    const missed = this.#cleaned.missed + this.#raw.missed;
    const unmatched = this.#keys.filter((key) => !this.#sharedKeys.includes(key));
    return [
      raw.length > 0 && cleaned.length === 0 && `${this.#query.name} has given no row yet: a window may still be open.`,
      raw.length > 0 && unmatched.length > 0 &&
        `${this.#stream.name} has no ${unmatched.join(' or ')}, so the raw readings are not narrowed to it.`,
      missed > 0 && `The page could not keep up, and missed ${plural(missed, 'row')}.`,
    ].filter(Boolean).join(' ');
  }

  #draw() {
    if (!this.#cleaned) return;
    this.#offerSensors();
    const plottable = byId('live-column').value !== '';
    const points = plottable ? this.#points() : { cleaned: [], raw: [] };
    const whyEmpty = plottable ? `Waiting for readings on ${this.#stream.name}.` : 'This query has no numbers to plot.';
    byId('plot-empty').textContent = points.cleaned.length + points.raw.length > 0 ? '' : whyEmpty;
    byId('plot-note').textContent = this.#notes(points);
    this.#plot.draw(points, byId('live-fit').checked);
  }
}
