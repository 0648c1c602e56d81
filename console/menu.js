// Gill and Lee's menu: the form from which a cleaning script is written.

import { run } from './api.js';
import { columnsOfType, findNamed, kindOf, sameName } from './catalog.js';
import { byId, html, render, setOptions } from './dom.js';
import { quoteName } from './format.js';
import { findProblem, isRegression, writeScript } from './menu-script.js';

const DEFAULT_SEGMENTS = { regression: 500, trend: 30 };

function unusedName({ streams, queries, tables, models }, wanted) {
  const taken = [...streams, ...queries, ...tables, ...models];
  let name = wanted;
  for (let number = 2; findNamed(taken, name); number++) name = `${wanted}${number}`;
  return name;
}

function rangeFields(stream, column) {
  const field = (end) => html('input',
    { name: end, type: 'number', step: 'any', placeholder: end, 'aria-label': `${column}: ${end}` });
  return html('div', { class: 'range', 'data-key': `${stream} ${column}`, 'data-column': column },
    html('code', {}, column), field('lowest'), field('highest'));
}

export class Menu {
  #form = byId('menu');
  #fields = this.#form.elements;
  #catalog = null;
  // The reply to EXPLAIN for the chosen stream, with its `name`.
  #stream = null;
  #segmentKind = null;
  #onScript;

  // `onScript` gets the script after each change of the choices; it is empty while they have a problem.
  constructor(onScript, refreshNow) {
    this.#onScript = onScript;
    this.#form.onsubmit = (event) => event.preventDefault();
    this.#form.oninput = (event) => (event.target === this.#fields.stream ? refreshNow() : this.#update(true));
  }

  async refresh(catalog) {
    this.#catalog = catalog;
    setOptions(this.#fields.stream, catalog.streams.map((stream) => stream.name));
    const name = this.#fields.stream.value;
    this.#form.hidden = !name;
    byId('menu-empty').hidden = Boolean(name);
    if (!name) return;

    const [plan] = await run(`EXPLAIN ${quoteName(name)};`);
    const changed = plan.statement !== this.#stream?.statement;
    this.#stream = { ...plan, name };
    // With a single measurement there is little to regress on but time.
    if (changed) this.#fields.family.value = columnsOfType(plan.types, 'REAL').length > 1 ? 'best' : 'trend';
    this.#update(changed);
  }

  #joinColumns(table) {
    const shared = columnsOfType(this.#stream.types, 'KEY', 'TEXT', 'INT');
    return shared.filter((column) => Object.keys(table.columns).some((other) => sameName(column, other)));
  }

  #offerTables() {
    const { tables } = this.#catalog;
    const joinable = tables.filter((table) => this.#joinColumns(table).length > 0);
    setOptions(this.#fields.table, [['', 'none'], ...joinable.map((table) => table.name)]);
    const table = findNamed(joinable, this.#fields.table.value);
    const advice = joinable.length > 0 ? '' : 'For context, such as land use, CREATE a TABLE that shares a key.';
    byId('menu-join').textContent = table ? `Joined on ${this.#joinColumns(table).join(', ')}.` : advice;
    return table;
  }

  #offerPredictors(table) {
    const { name: stream, types, columns } = this.#stream;
    const time = quoteName(columnsOfType(types, 'TIME')[0]);
    const context = Object.keys(table?.columns ?? {}).filter((name) => !columns.some((own) => sameName(own, name)));
    const column = (name, checked) => ({ label: name, value: quoteName(name), checked });
    const offers = [
      ...columnsOfType(types, 'REAL', 'INT').map((name) => column(name, types[name] === 'REAL')),
      { label: 'hour of the day', value: `hour(${time}) AS hour_of_day` },
      { label: 'day of the week', value: `weekday(${time}) AS day_of_week` },
      ...columnsOfType(types, 'KEY', 'TEXT').map((name) => column(name, false)),
      ...context.map((name) => column(name, true)),
    ];
    const target = quoteName(this.#fields.target.value);
    render(byId('menu-predictors'), html('span', { class: 'caption' }, 'Predictors'),
      offers.map(({ label, value, checked }) =>
        html('label', { class: 'check', 'data-key': `${stream} ${value}`, hidden: value === target },
          html('input', { type: 'checkbox', value, checked, disabled: value === target }), label)));
  }

  #fitFieldsToFamily() {
    const family = this.#fields.family.value;
    const kind = isRegression(family) ? 'regression' : 'trend';
    if (kind !== this.#segmentKind) this.#fields.segment.value = DEFAULT_SEGMENTS[kind];
    this.#segmentKind = kind;
    byId('menu-predictors').hidden = byId('menu-each').hidden = !isRegression(family);
    byId('menu-segment').hidden = family === 'auto';
  }

  #choices(table) {
    const fields = this.#fields;
    const query = fields.query.value.trim() || fields.query.placeholder;
    const ranges = [...byId('menu-ranges').children].map((row) => {
      const [low, high] = [...row.querySelectorAll('input')].map((input) => input.value);
      return { column: row.dataset.column, low, high };
    });
    return {
      stream: this.#stream.name,
      kind: kindOf(this.#stream, this.#fields.target.value),
      table: table?.name,
      joinColumns: table && this.#joinColumns(table),
      ranges: ranges.filter(({ low, high }) => low || high),
      blankOutside: fields.outside.value === 'blank',
      target: fields.target.value,
      family: fields.family.value,
      predictors: [...byId('menu-predictors').querySelectorAll(':checked:enabled')].map((input) => input.value),
      segment: fields.segment.value,
      perSensor: fields.each.checked,
      confidence: fields.confidence.value,
      query,
      model: unusedName(this.#catalog, `${query}_model`),
    };
  }

  #update(choicesChanged) {
    if (!this.#stream) return;
    const { name, types } = this.#stream;
    setOptions(this.#fields.target, columnsOfType(types, 'REAL'));
    render(byId('menu-ranges'), columnsOfType(types, 'REAL').map((column) => rangeFields(name, column)));
    const table = this.#offerTables();
    this.#offerPredictors(table);
    this.#fitFieldsToFamily();
    this.#fields.query.placeholder = unusedName(this.#catalog, `clean_${this.#fields.target.value || name}`);

    const choices = this.#choices(table);
    const problem = choices.target ? findProblem(choices) : `${name} has no REAL column to clean.`;
    render(byId('menu-problem'), problem);
    if (choicesChanged) this.#onScript(problem ? '' : writeScript(choices));
  }
}
