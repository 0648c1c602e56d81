// A query's requirements and parameters, and the forms that change them.

import { run } from './api.js';
import { byId, html, render, setOptions } from './dom.js';
import { formatTerm, quoteName } from './format.js';
import { describeTerm, quoteTerm, termsOf } from './terms.js';
import { badge, code, hint } from './widgets.js';

const SIGNS = { '<=': '≤', '>=': '≥' };

// The daemon's own wording of the limit is kept, since it reads back exactly, units and all.
function split(requirement) {
  const [, label, comparison, limit] = requirement.match(/^(.*) ([<>]=?) (.*)$/s);
  return { label, term: quoteTerm(label), comparison, limit };
}

const written = ({ term, comparison, limit }) => `${term} ${comparison} ${limit}`;

export class Requirements {
  #query = null;
  #quality = null;
  #inForce = [];
  #refreshNow;

  constructor(refreshNow) {
    this.#refreshNow = refreshNow;
    byId('requirements').oninput = () => this.show(this.#query, this.#quality);
    byId('new-measure').onchange = () => this.#suggestLimit();
    byId('add-requirement').onsubmit = async (event) => {
      event.preventDefault();
      const term = byId('new-measure').value;
      const added = { term, comparison: describeTerm(term).comparison, limit: byId('new-limit').value };
      const others = this.#inForce.filter((requirement) => requirement.term !== term);
      if (await this.#require([...others, added])) byId('new-limit').value = '';
    };
  }

  show(query, quality) {
    if (query !== this.#query) byId('alter-error').textContent = '';
    this.#query = query;
    this.#quality = quality;
    this.#inForce = quality.rows.map((row) => split(row.requirement));
    render(byId('quality-status'), quality.rows.length > 0 && badge(quality.status));
    render(byId('requirements'),
      quality.rows.map((row, place) => this.#form(row, this.#inForce[place])),
      quality.rows.length === 0 && hint('None yet. Add one to say what quality you need.'),
      quality.reason && hint(quality.reason));
    const label = (term) => `${term} ${SIGNS[describeTerm(term).comparison]}`;
    setOptions(byId('new-measure'), termsOf(quality).map((term) => [term, label(term)]));
    this.#suggestLimit();
    render(byId('parameters'), this.#parameters(quality));
  }

  #suggestLimit() {
    byId('new-limit').placeholder = describeTerm(byId('new-measure').value)?.example ?? '';
  }

  #form({ value, status }, requirement) {
    const { label, term, comparison, limit } = requirement;
    const onsubmit = (event) => {
      event.preventDefault();
      const changed = { ...requirement, limit: event.target.elements.limit.value };
      this.#require(this.#inForce.map((each) => (each === requirement ? changed : each)));
    };
    const remove = () => this.#require(this.#inForce.filter((each) => each !== requirement));
    const key = `${this.#query} ${term}`;
    const field = [...byId('requirements').children].find(({ dataset }) => dataset.key === key)?.elements.limit;
    // The status is that of the limit in force, and says nothing of one that has only been typed.
    const isTyped = field && field.value !== field.defaultValue && field.value !== limit;
    return html('form', { class: 'requirement', 'data-key': key, onsubmit },
      html('span', { class: 'term' }, code(`${label} ${SIGNS[comparison] ?? comparison}`)),
      html('input', {
        name: 'limit', value: limit, required: true, autocomplete: 'off', 'aria-label': `Limit of ${label}`,
      }),
      html('button', { 'aria-label': `Apply ${label}` }, 'Apply'),
      html('button', { type: 'button', class: 'quiet', 'aria-label': `Remove ${label}`, onclick: remove }, 'Remove'),
      html('span', { class: 'standing' }, `now ${formatTerm(term, value)} `, badge(isTyped ? 'not applied' : status)));
  }

  #parameters({ parameters, tuning }) {
    const settings = Object.entries(parameters);
    if (settings.length === 0) return hint('This query has no ', code('AUTO'), ', so it is monitored but not tuned.');
    const action = (label, clause) => html('button', { type: 'button', onclick: () => this.#alter(clause) }, label);
    return [
      html('span', { class: 'settings' }, settings.map(([name, value]) => html('span', { class: 'setting' },
        `${name} = `, html('b', {}, value), tuning.pinned.includes(name) && ' (pinned)'))),
      tuning.paused ? action('Resume tuning', 'RESUME') : action('Pause tuning', 'PAUSE'),
      tuning.pinned.length > 0 && action('Unpin', 'RESET ALL'),
    ];
  }

  async #require(requirements) {
    const done = await this.#alter(`REQUIRE ${requirements.map(written).join(', ') || 'NONE'}`);
    // The fields show the limits in force again, also after a refusal.
    for (const form of byId('requirements').querySelectorAll('form')) form.reset();
    this.show(this.#query, this.#quality);
    return done;
  }

  async #alter(clause) {
    const query = this.#query;
    try {
      const [, quality] = await run(`ALTER QUERY ${quoteName(query)} ${clause}; SHOW QUALITY ${quoteName(query)};`);
      byId('alter-error').textContent = '';
      // At once, so that a quick second change builds on this one.
      if (query === this.#query) this.show(query, quality);
      this.#refreshNow();
      return true;
    } catch (error) {
      byId('alter-error').textContent = `${clause} was not applied: ${error.message}`;
      return false;
    }
  }
}
