// Follows a query and its stream, and gives the plot the rows of the chosen column and sensor.

import { columnsOfType, unitOf } from './catalog.js';
import { byId, setOptions } from './dom.js';
import { formatColumn, formatDuration, plural } from './format.js';
import { Plot } from './plot.js';
import { PlottedRows } from './plotted-rows.js';
import { sinceOf, spanMsOf, spanOptions } from './spans.js';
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
  // Null while the tails are those of a span of rows.
  #spanMs = null;

  constructor() {
    byId('live-fit').onchange = () => this.#draw();
    byId('live-span').onchange = ({ target }) => (this.#spanMs || spanMsOf(target.value) ? this.#open() : this.#draw());
    // A span of time is thinned by the plotted columns, so other columns need its rows anew.
    byId('live-raw').onchange = () => (this.#spanMs ? this.#open() : this.#draw());
    byId('live-column').onchange = () => {
      this.#offerRawColumns();
      this.#plot.resetZoom();
      byId('live-raw').onchange();
    };
    // Only one sensor's rows are kept, so another's are asked for anew.
    byId('live-sensor').onchange = (event) => {
      this.#sensor = event.target.value;
      this.#open();
    };
  }

  // Each is a reply to EXPLAIN, with its `name`, and with its row of SHOW QUERIES or SHOW STREAMS as `shown`.
  show(query, stream) {
    const changed = query.statement !== this.#query?.statement || stream.statement !== this.#stream.statement;
    this.#query = query;
    this.#stream = stream;
    const spans = spanOptions([query.shown, stream.shown], stream.shown?.clock, byId('live-span').value);
    setOptions(byId('live-span'), spans);
    if (changed) {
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
    this.#spanMs = spanMsOf(byId('live-span').value);
    this.#cleaned = this.#follow(this.#query, this.#keys, (row) => this.#noteSensor(row),
      { limit: MAX_CLEANED_ROWS, column: byId('live-column').value, hasRevisions: true });
    const rawKeys = this.#sharedKeys.filter((key) => this.#stream.types[key] === 'KEY');
    this.#raw = this.#follow(this.#stream, rawKeys, (row) => this.#feedsSensor(row),
      { limit: MAX_RAW_ROWS, column: byId('live-raw').value });
    this.#plot.resetZoom();
    this.#drawSoon();
  }

  // Over a span of time the daemon leaves out the other sensors, which would be far too many rows.
  #follow(plan, keys, keep, storeOptions) {
    const chosen = this.#spanMs && this.#sensors.get(this.#sensor);
    const parameters = {
      since: sinceOf(byId('live-span').value, plan.shown, this.#stream.shown?.clock),
      ...(storeOptions.hasRevisions && { quality: 'inline', revisions: true }),
      ...(chosen && Object.fromEntries(keys.map((key) => [`key.${key}`, chosen[key] ?? '']))),
    };
    const options = { ...storeOptions, timeColumn: timeColumn(plan), spanMs: this.#spanMs };
    return new Tail(plan.name,
      { parameters, keep, makeStore: () => new PlottedRows(options), onChange: this.#drawSoon });
  }

  // Says whether the row is the chosen sensor's. The first to be heard is chosen.
  #noteSensor(row) {
    const sensor = JSON.stringify(this.#keys.map((key) => row[key]));
    if (!this.#sensors.has(sensor) && this.#sensors.size < MAX_SENSORS) this.#sensors.set(sensor, row);
    if (this.#sensor === null) {
      this.#sensor = sensor;
      // The raw readings so far are those of all sensors, thinned together.
      if (this.#spanMs) {
        this.#open();
        return false;
      }
    }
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
    const rows = this.#spanMs ? MAX_CLEANED_ROWS : Number(byId('live-span').value);
    const [time, rawTime] = [this.#query, this.#stream].map(timeColumn);
    const cleaned = this.#cleaned.rows.slice(-rows).map((row) => cleanedPoint(row, time, column));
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

  #notes({ cleaned, raw, marksRepairs, marksCauses }) {
    const missed = this.#cleaned.missed + this.#raw.missed;
    const unmatched = this.#keys.filter((key) => !this.#sharedKeys.includes(key));
    const thinned = (what, { store }) => store.thinnedMs > 0 &&
      `The ${what} are thinned to the lowest and the highest of each ${formatDuration(store.thinnedMs)}.`;
    return [
      thinned('raw readings', this.#raw),
      thinned('cleaned values', this.#cleaned),
      this.#cleaned.store.thinnedMs > 0 && (marksRepairs || marksCauses) &&
        'Each such stretch shows, and counts, one ring of a colour at most.',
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
