// A person's verdicts on stretches of a sensor's readings, which are rows of sys.marks.

import { run } from './api.js';
import { columnsOfType, keysOf, sameName } from './catalog.js';
import { byId, html, render, setOptions } from './dom.js';
import { formatCount, formatMoment, parseTime, quoteName, quoteText, toStamp } from './format.js';
import { readPeriod, showRange } from './range-controls.js';
import { badge, hint, table } from './widgets.js';

const MAX_LISTED = 200;
const COLUMNS = ['stream', 'sensor', 'column', 'since', 'until', 'verdict', 'note'];
const VERDICTS = { bad: 'bad', good: 'not to be repaired' };

const conditionOf = (mark) => Object.entries(mark)
  .map(([name, value]) => `${quoteName(name)} ${value === null ? 'IS NULL' : `= ${quoteText(value)}`}`).join(' AND ');

// A script may have left out the offset, and so meant the stream's zone.
function timeOf(stamp, timeZone) {
  if (stamp.endsWith('Z')) return Date.parse(stamp);
  const offsetAt = (time) => new Date(time).toLocaleString('en', { timeZone, timeZoneName: 'longOffset' })
    .match(/GMT([+-]\d\d:\d\d)?/)[1] ?? 'Z';
  return Date.parse(stamp + offsetAt(Date.parse(stamp + offsetAt(Date.parse(`${stamp}Z`)))));
}

export class Marks {
  #form = byId('mark-form');
  #fields = this.#form.elements;
  // The stream, and the sensor unless a whole group is plotted.
  #subject = null;
  #column = '';
  #isMeasurement = false;
  #zone = 'UTC';
  #reply = { rows: [], total: 0 };
  #isSending = false;
  #listeners;

  constructor(listeners) {
    this.#listeners = listeners;
    this.#form.oninput = listeners.onChange;
    this.#form.onsubmit = (event) => {
      event.preventDefault();
      this.#change(() => this.#insertion(event.submitter.value));
    };
  }

  // What the plot is to shade: the marks on its column, and the stretch that is selected.
  get shades() {
    if (this.#subject?.sensor === undefined) return [];
    const selection = [this.#fields.since, this.#fields.until].map((field) => parseTime(field.value));
    return [
      ...this.#reply.rows.filter(({ column }) => !column || !this.#isMeasurement || sameName(column, this.#column))
        .map((mark) => ({ period: this.#periodOf(mark), kind: mark.verdict })),
      ...(selection[0] < selection[1] ? [{ period: selection, kind: 'selected' }] : []),
    ];
  }

  // `keys` are those of the plotted sensor or group, or null. `column` is the plotted column of the stream.
  show(stream, keys, column) {
    const names = keysOf(stream);
    const isOneSensor = keys !== null && names.every((name) => Object.hasOwn(keys, name));
    const subject = { stream: stream.name, ...(isOneSensor && { sensor: names.map((name) => keys[name]).join() }) };
    if (conditionOf(subject) !== conditionOf(this.#subject ?? {})) {
      this.#subject = subject;
      this.#reply = { rows: [], total: 0 };
      this.#clear();
    }
    const measurements = columnsOfType(stream.types, 'REAL');
    setOptions(this.#fields.column, [...measurements, ['', 'all']]);
    if (column !== this.#column && measurements.includes(column)) this.#fields.column.value = column;
    this.#column = column;
    this.#isMeasurement = measurements.includes(column);
    this.#zone = stream.statement.match(/\bZONE '([^']+)'/i)?.[1] ?? 'UTC';
    this.#form.hidden = byId('live-select').hidden = !isOneSensor || stream.name.startsWith('sys.');
    this.#draw();
  }

  select(from, to) {
    if (this.#form.hidden) return;
    this.#fields.since.value = formatMoment(from, true);
    this.#fields.until.value = formatMoment(to, true);
    this.#fields.note.focus({ preventScroll: true });
    this.#listeners.onChange();
  }

  async refresh() {
    const subject = this.#subject;
    const [reply] = await run(`SHOW TABLE sys.marks WHERE ${conditionOf(subject)};`);
    if (subject !== this.#subject) return;
    this.#reply = reply;
    this.#draw();
    this.#listeners.onChange();
  }

  // It may be open at either end.
  #periodOf({ since, until }) {
    return [since ? timeOf(since, this.#zone) : -Infinity, until ? timeOf(until, this.#zone) : Infinity];
  }

  #clear() {
    for (const name of ['since', 'until', 'note']) this.#fields[name].value = '';
    byId('mark-error').textContent = '';
  }

  #insertion(verdict) {
    const { since, until, column, note } = this.#fields;
    const period = readPeriod(since, until).map(toStamp);
    const values = [this.#subject.stream, this.#subject.sensor, column.value, ...period, verdict, note.value];
    return `INSERT INTO sys.marks VALUES (${values.map(quoteText).join(', ')});`;
  }

  #remove(mark) {
    const whole = Object.fromEntries(COLUMNS.map((name) => [name, mark[name] ?? null]));
    this.#change(() => `DELETE FROM sys.marks WHERE ${conditionOf(whole)};`, false);
  }

  async #change(writeStatement, clearsForm = true) {
    if (this.#isSending) return;
    this.#isSending = true;
    try {
      const [{ not_revised: left }] = await run(writeStatement());
      if (clearsForm) this.#clear();
      byId('mark-error').textContent =
        left ? `The change is stored, but ${left.join(', ')} could not be revised for all of that time.` : '';
      this.#listeners.onRevising();
      await this.refresh();
    } catch (error) {
      byId('mark-error').textContent = error.message;
    } finally {
      this.#isSending = false;
    }
  }

  #buttons(mark) {
    const [from, to] = this.#periodOf(mark);
    const button = (label, onclick) => html('button',
      { type: 'button', class: 'quiet', 'aria-label': `${label} the mark from ${mark.since}`, onclick }, label);
    return [
      Number.isFinite(to - from) && button('Show', () => showRange(2 * from - to, 2 * to - from)),
      button('Remove', () => this.#remove(mark)),
    ];
  }

  #draw() {
    const { rows, total } = this.#reply;
    const isOneSensor = this.#subject.sensor !== undefined;
    const listed = rows.slice(-MAX_LISTED).reverse();
    const end = (time) => (Number.isFinite(time) ? formatMoment(time, true) : 'open');
    render(byId('marks'),
      !isOneSensor && hint('A mark is on one sensor. To make one, plot a sensor of ', this.#subject.stream, '.'),
      listed.length > 0 && table('Marks', [
        ...(isOneSensor ? [] : [['Sensor', (mark) => mark.sensor]]),
        ['From', (mark) => end(this.#periodOf(mark)[0])],
        ['Until', (mark) => end(this.#periodOf(mark)[1])],
        ['Column', (mark) => mark.column || 'all'],
        ['Verdict', (mark) => badge(mark.verdict, VERDICTS[mark.verdict])],
        ['Note', (mark) => mark.note, 'prose'],
        ['', (mark) => this.#buttons(mark), 'number'],
      ], listed),
      total > listed.length && hint(`${formatCount(listed.length)} of ${formatCount(total)} marks.`));
  }
}
