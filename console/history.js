// A query's swaps, from sys.tuning, newest first.

import { sameName } from './catalog.js';
import { byId, html, render } from './dom.js';
import { Tail } from './tail.js';
import { throttle } from './throttle.js';
import { badge, empty, time } from './widgets.js';

const MAX_SWAPS = 100;

const entry = (swap) => html('li', {},
  html('span', {}, swap.sensor != null && `${swap.sensor}: `, `${swap.parameter} `,
    html('b', {}, `${swap.old} → ${swap.new}`)),
  badge(swap.cause), html('span', { class: 'hint' }, time(swap.ts), ` · ${swap.detail}`));

export class TuningHistory {
  #query = null;
  #tail = null;

  show(query) {
    if (this.#tail && query === this.#query) return;
    this.close();
    this.#query = query;
    this.#tail = new Tail('tuning', 'sys.tuning',
      { limit: MAX_SWAPS, keep: (swap) => sameName(swap.query, query), onChange: throttle(() => this.#draw()) });
    this.#draw();
  }

  close() {
    this.#tail?.close();
    this.#tail = null;
  }

  #draw() {
    if (!this.#tail) return;
    const swaps = this.#tail.rows.reverse();
    render(byId('history'), swaps.length === 0
      ? empty('No swaps yet. Each change of a parameter shows here, with its cause.')
      : html('ol', { class: 'swaps scroll', tabindex: 0, 'aria-label': 'Swaps' }, swaps.map(entry)));
  }
}
