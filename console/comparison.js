// Follows a query and its stream, and gives the plot the rows of the chosen column, sensor and span.

import { columnsOfType, formOf, keysOf, unitOf } from './catalog.js';
import { byId, setOptions } from './dom.js';
import { formatColumn, formatDuration, plural } from './format.js';
import { Marks } from './marks.js';
import { Plot } from './plot.js';
import { PlottedRows } from './plotted-rows.js';
import { RangeControls, leaveRange, showRange } from './range-controls.js';
import { changeRoute, currentRoute, keyParameters } from './route.js';
import { SensorPicker } from './sensor-picker.js';
import { periodOf, recentSince, spanOf, stretchMsOf, windowOf } from './spans.js';
import { ALL_KEPT, Tail } from './tail.js';
import { throttle } from './throttle.js';

const MAX_CLEANED_ROWS = 5000;
const MAX_RAW_ROWS = 10_000;
const WIDEST_MARGIN_MS = 32 * 86_400_000;

const numericColumns = (plan) => [...columnsOfType(plan.types, 'REAL'), ...columnsOfType(plan.types, 'INT')];
const columnOptions = (plan) => numericColumns(plan).map((name) => [name, formatColumn(name, unitOf(plan, name))]);
const timeColumn = (plan) => columnsOfType(plan.types, 'TIME')[0];

function cleanedPoint(row, time, column) {
  const confidence = row[`${column}_confidence`];
  return {
    time: Date.parse(row[time]),
    value: row[column],
    // With no bound on the confidence there is no honest band to draw.
    error: confidence == null ? null : confidence + row[`${column}_accuracy`],
    completeness: row[`${column}_completeness`],
    amount: row[`${column}_amount`],
    endsLine: row[`${column}_linerows`] > 1 && !row[`${column}_linegaps`],
    repaired: row[`${column}_repaired`] === true,
    cause: row[`${column}_cause`],
  };
}

// The first of the wishes that is on offer.
function select(id, options, wishes) {
  const value = wishes.find((wish) => options.some(([offered]) => offered === wish)) ?? options[0]?.[0] ?? '';
  setOptions(byId(id), options);
  if (byId(id).value !== value) byId(id).value = value;
  return value;
}

export class Comparison {
  #marks = new Marks({ onChange: () => this.#drawSoon(), onRevising: () => (this.#awaitsRevision = true) });
  #plot = new Plot({ onZoom: showRange, onUnzoom: leaveRange, onSelect: (from, to) => this.#marks.select(from, to) });
  #controls = new RangeControls();
  #picker = new SensorPicker(() => this.#follow());
  #drawSoon = throttle(() => this.#draw(), 150);
  #query = null;
  #stream = null;
  // What the tails are for: the column, the raw column, the sensor and the span.
  #choice = null;
  #identity = null;
  #cleaned = null;
  #raw = null;
  // How many times the usual share of the history a span of rows looks through, and whether that is all of it.
  #depth = 1;
  #hasAllKept = false;
  // How far beyond a range the query's rows are asked for.
  #marginMs = 0;
  #stretchMs = 0;
  #awaitsRevision = false;

  constructor() {
    byId('live-fit').onchange = () => this.#draw();
    byId('live-raw').onchange = ({ target }) => changeRoute({ raw: target.value });
    byId('live-column').onchange = ({ target }) => changeRoute({ column: target.value, raw: null });
  }

  // Each is a reply to EXPLAIN, with its `name`, and with its row of SHOW QUERIES or SHOW STREAMS as `shown`.
  // `query` may be the stream itself, and has the `granularityMs` of its rows.
  async show(query, stream) {
    this.#query = query;
    this.#stream = stream;
    this.#follow();
    // A revision may have changed which rows of a thinned stretch stand out.
    if (this.#awaitsRevision && !query.shown?.revising) {
      this.#awaitsRevision = false;
      this.#cleaned?.reread();
    }
    await this.#marks.refresh();
  }

  close() {
    this.#picker.close();
    this.#closeTails();
    this.#query = this.#identity = null;
  }

  #closeTails() {
    this.#cleaned?.close();
    this.#raw?.close();
    this.#cleaned = this.#raw = null;
  }

  // The chosen sensor's keys that the stream has too. After a MERGE they are those of a whole group.
  get #rawKeys() {
    return Object.fromEntries(Object.entries(this.#choice.sensor ?? {})
      .filter(([key]) => keysOf(this.#stream).includes(key)));
  }

  get #window() {
    const { span } = this.#choice;
    return span.rows ? null : windowOf(span, [this.#query.shown, this.#stream.shown], this.#stream.shown?.clock);
  }

  #follow() {
    if (!this.#query) return;
    const [query, stream] = [this.#query, this.#stream];
    this.#picker.show(query, stream);
    const route = currentRoute();
    const repaired = numericColumns(query).find((name) => `${name}_repaired` in query.types);
    const column = select('live-column', columnOptions(query), [route.column, repaired]);
    const rawColumns = numericColumns(stream);
    const rawColumn = select('live-raw', [...columnOptions(stream), ['', 'none']],
      [route.raw, column, rawColumns.length === 1 ? rawColumns[0] : '']);
    this.#choice = { column, rawColumn, sensor: this.#picker.chosen, span: spanOf(route) };
    this.#marks.show(stream, this.#choice.sensor && this.#rawKeys, rawColumn || column);

    const identity = JSON.stringify([query.statement, stream.statement, this.#choice]);
    if (identity !== this.#identity) {
      this.#identity = identity;
      // Each of many sensors has only a small share of the history.
      this.#depth = Math.max(1, this.#choice.span.rows * stream.shown?.sensors / 10_000) || 1;
      this.#marginMs = query.granularityMs;
      this.#open();
    }
    this.#drawSoon();
  }

  #open() {
    this.#closeTails();
    const { column, rawColumn, sensor } = this.#choice;
    if (!sensor || !column) return;
    this.#stretchMs = stretchMsOf(this.#window);
    this.#hasAllKept = recentSince(this.#query.shown, this.#stream.shown?.clock, this.#depth) === ALL_KEPT;
    const hasRevisions = formOf(this.#query).revisions;
    this.#cleaned = this.#tail('cleaned', this.#query, sensor, { limit: MAX_CLEANED_ROWS, column, hasRevisions });
    if (!rawColumn) return;
    this.#raw = this.#tail('raw', this.#stream, this.#rawKeys, { limit: MAX_RAW_ROWS, column: rawColumn });
  }

  #tail(event, plan, keys, storeOptions) {
    const { span } = this.#choice;
    const parameters = {
      ...(span.rows
        ? { since: recentSince(plan.shown, this.#stream.shown?.clock, this.#depth) }
        : periodOf(span, event === 'cleaned' ? this.#marginMs : 0)),
      ...(this.#stretchMs > 0 && { thin: `${this.#stretchMs}ms`, column: storeOptions.column }),
      ...(event === 'cleaned' && formOf(plan)),
      ...keyParameters(keys),
    };
    const spanMs = span.name === 'range' ? Infinity : span.lengthMs;
    const makeStore = () => new PlottedRows({ ...storeOptions, timeColumn: timeColumn(plan), spanMs });
    return new Tail(event, plan.name, { parameters, makeStore, onChange: this.#drawSoon });
  }

  #stretchOf(tail) {
    return tail ? Math.max(tail.store.thinnedMs, tail.thinned > 0 ? this.#stretchMs : 0) : 0;
  }

  #points() {
    const { column, rawColumn, span } = this.#choice;
    const [time, rawTime] = [this.#query, this.#stream].map(timeColumn);
    const cleaned = (this.#cleaned?.rows ?? []).slice(-(span.rows ?? MAX_CLEANED_ROWS))
      .map((row) => cleanedPoint(row, time, column));
    const start = span.rows && cleaned.length > 0 ? cleaned[0].time : -Infinity;
    const raw = (this.#raw?.rows ?? [])
      .map((row) => ({ time: Date.parse(row[rawTime]), value: row[rawColumn] }))
      .filter((point) => typeof point.value === 'number' && point.time >= start);
    const times = [cleaned[0], cleaned.at(-1), raw[0], raw.at(-1)].filter(Boolean).map((point) => point.time);
    let window = this.#window ?? (times.length > 0 ? [Math.min(...times), Math.max(...times)] : null);
    // Rows come sooner than news of the clock.
    if (window && span.name !== 'range') window = [window[0], Math.max(window[0] + 1000, window[1], ...times)];
    const [marksRepairs, marksCauses] = ['repaired', 'cause'].map((mark) => `${column}_${mark}` in this.#query.types);
    return {
      cleaned, raw, window, marksRepairs, marksCauses,
      units: { cleaned: unitOf(this.#query, column), raw: unitOf(this.#stream, rawColumn) },
      isSameColumn: column === rawColumn,
      isOneSensor: Object.keys(this.#rawKeys).length === keysOf(this.#stream).length,
      stretches: { cleaned: this.#stretchOf(this.#cleaned), raw: this.#stretchOf(this.#raw) },
      shades: this.#marks.shades,
    };
  }

  #notes({ cleaned, raw, stretches, marksRepairs, marksCauses }) {
    const missed = (this.#cleaned?.missed ?? 0) + (this.#raw?.missed ?? 0);
    const unmatched = keysOf(this.#query).filter((key) => !Object.hasOwn(this.#rawKeys, key));
    const thinned = (what, stretchMs) => stretchMs > 0 &&
      `The ${what} are thinned to the lowest and the highest of each ${formatDuration(stretchMs)}.`;
    const { name, shown } = this.#query;
    return [
      thinned('raw readings', stretches.raw),
      thinned('cleaned values', stretches.cleaned),
      stretches.cleaned > 0 && (marksRepairs || marksCauses) &&
        'Each such stretch shows, and counts, one ring of a colour at most.',
      raw.length > 0 && cleaned.length === 0 && this.#cleaned.isLive &&
        `${name} has given no row ${this.#choice.span.rows ? 'yet' : 'here'}: a window may still be open.`,
      raw.length > 0 && unmatched.length > 0 &&
        `${this.#stream.name} has no ${unmatched.join(' or ')}, so the raw readings are not narrowed to it.`,
      missed > 0 && `The page could not keep up, and missed ${plural(missed, 'row')}.`,
      shown?.revising && `${name} is being revised.`,
    ].filter(Boolean).join(' ');
  }

  #whyEmpty() {
    const { name, shown } = this.#stream;
    if (!this.#choice.column) return 'This query has no numbers to plot.';
    if (this.#cleaned?.refusal) return this.#cleaned.refusal;
    if (!shown?.accepted && !shown?.history_from) return `Waiting for readings on ${name}.`;
    if (!this.#cleaned) return `Waiting for rows of ${this.#query.name}.`;
    if (!this.#cleaned.isLive) return 'Reading the history…';
    if (this.#choice.span.rows) return `Waiting for this sensor's readings on ${name}.`;
    return `This sensor has no rows in this span. ${shown.history_from
      ? `The history of ${name} starts at ${shown.history_from}.` : `${name} keeps no history.`}`;
  }

  #looksFurther({ cleaned, raw }) {
    const { span } = this.#choice;
    if (!this.#cleaned?.isLive) return false;
    // The sensor may be a slow one, or have fallen silent.
    if (cleaned.length < span.rows && !this.#hasAllKept) {
      this.#depth *= 8;
      return true;
    }
    // The range may lie within one window, whose length is unknown until the query has given a row since its start.
    const isUnknown = span.name === 'range' && this.#query.granularityMs === 0 && this.#marginMs < WIDEST_MARGIN_MS;
    if (!isUnknown || cleaned.length >= 2 || raw.length < 2) return false;
    this.#marginMs = 8 * Math.max(this.#marginMs, span.lengthMs);
    return true;
  }

  #draw() {
    if (!this.#query) return;
    const points = this.#points();
    const { span } = this.#choice;
    if (this.#looksFurther(points)) return this.#open();
    this.#controls.show(span, points.window);
    byId('plot').ariaBusy = String(this.#cleaned?.isLive === false || this.#raw?.isLive === false);
    byId('plot-empty').textContent = points.cleaned.length + points.raw.length > 0 ? '' : this.#whyEmpty();
    byId('plot-note').textContent = this.#notes(points);
    this.#plot.draw(points, byId('live-fit').checked);
  }
}
