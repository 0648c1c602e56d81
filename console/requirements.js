// A query's requirements and parameters, and the forms that change them.

import { run } from './api.js';
import { byId, html, render, setOptions } from './dom.js';
import { formatTerm, quoteName } from './format.js';
import { describeTerm, termsOf } from './terms.js';
import { badge, code, hint } from './widgets.js';

const SIGNS = { '<=': '≤', '>=': '≥' };

// The daemon's own wording is kept, since it reads back exactly, units and all.
function split(requirement) {
  const [, term, comparison, limit] = requirement.match(/^(.*) ([<>]=?) (.*)$/s);
  return { term, comparison, limit };
}

export class Requirements {
  #query = null;
  #written = [];
  #refreshNow;

  constructor(refreshNow) {
    this.#refreshNow = refreshNow;
    byId('new-measure').onchange = () => this.#suggestLimit();
    byId('add-requirement').onsubmit = async (event) => {
      event.preventDefault();
      const term = byId('new-measure').value;
      const added = `${term} ${describeTerm(term).comparison} ${byId('new-limit').value}`;
      const others = this.#written.filter((requirement) => split(requirement).term !== term);
      if (await this.#require([...others, added])) byId('new-limit').value = '';
    };
  }

  show(query, quality) {
    if (query !== this.#query) byId('alter-error').textContent = '';
    this.#query = query;
    this.#written = quality.rows.map((row) => row.requirement);
    render(byId('quality-status'), quality.rows.length > 0 && badge(quality.status));
    render(byId('requirements'),
      quality.rows.map((row) => this.#form(row)),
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

  #form({ requirement, value, status }) {
    const { term, comparison, limit } = split(requirement);
    const onsubmit = (event) => {
      event.preventDefault();
      const changed = `${term} ${comparison} ${event.target.elements.limit.value}`;
      this.#require(this.#written.map((each) => (each === requirement ? changed : each)));
    };
    const remove = () => this.#require(this.#written.filter((each) => each !== requirement));
    return html('form', { class: 'requirement', 'data-key': `${this.#query} ${term}`, onsubmit },
      html('span', { class: 'term' }, code(`${term} ${SIGNS[comparison] ?? comparison}`)),
      html('input', {
        name: 'limit', value: limit, required: true, autocomplete: 'off', 'aria-label': `Limit of ${term}`,
      }),
      html('button', { 'aria-label': `Apply ${term}` }, 'Apply'),
      html('button', { type: 'button', class: 'quiet', 'aria-label': `Remove ${term}`, onclick: remove }, 'Remove'),
      html('span', { class: 'standing' }, `now ${formatTerm(term, value)} `, badge(status)));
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
    const done = await this.#alter(`REQUIRE ${requirements.join(', ') || 'NONE'}`);
    // A field that was typed in follows the daemon's limit again only after a reset.
    if (done) for (const form of byId('requirements').querySelectorAll('form')) form.reset();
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
      byId('alter-error').textContent = error.message;
      return false;
    }
  }
}
