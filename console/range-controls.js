// The controls that choose the plot's stretch of time.

import { byId, setOptions } from './dom.js';
import { formatMoment, parseTime, toStamp } from './format.js';
import { changeRoute } from './route.js';
import { SPANS } from './spans.js';

export const showRange = (from, to) => changeRoute({ from: toStamp(from), to: toStamp(to) });
export const leaveRange = () => changeRoute({ from: null, to: null });

// Gives the two times of these fields, or throws what is wrong with them.
export function readPeriod(first, last) {
  const [from, to] = [first, last].map((field) => parseTime(field.value));
  if (Number.isNaN(from + to)) throw new Error('Write times in UTC, as 2024-05-01 or 2024-05-01 10:30.');
  if (from >= to) throw new Error('The end must be after the start.');
  return [from, to];
}

export class RangeControls {
  #window = null;
  #fields = [byId('live-from'), byId('live-to')];
  #isTyping = false;

  constructor() {
    byId('live-span').onchange = ({ target }) => changeRoute({ span: target.value, from: null, to: null });
    byId('live-unzoom').onclick = leaveRange;
    byId('live-earlier').onclick = () => this.#move(-1, -1);
    byId('live-later').onclick = () => this.#move(1, 1);
    byId('live-wider').onclick = () => this.#move(-0.5, 0.5);
    byId('live-range').oninput = () => (this.#isTyping = true);
    byId('live-range').onsubmit = (event) => {
      event.preventDefault();
      try {
        showRange(...readPeriod(...this.#fields));
        this.#stopTyping();
      } catch (error) {
        byId('range-error').textContent = error.message;
      }
    };
    addEventListener('hashchange', () => this.#stopTyping());
  }

  // `window` has the ends of the time axis, or is null.
  show(span, window) {
    this.#window = window;
    const isRange = span.name === 'range';
    setOptions(byId('live-span'), [...SPANS, ...(isRange ? [['range', 'Chosen range']] : [])]);
    if (byId('live-span').value !== span.name) byId('live-span').value = span.name;
    byId('live-unzoom').hidden = !isRange;
    byId('live-earlier').disabled = byId('live-wider').disabled = !window;
    byId('live-later').disabled = !isRange;
    if (this.#isTyping) return;
    this.#fields.forEach((field, end) => {
      // Times that move on must not take the caret away.
      if (isRange || field !== document.activeElement) field.value = window ? formatMoment(window[end], isRange) : '';
    });
  }

  #stopTyping() {
    this.#isTyping = false;
    byId('range-error').textContent = '';
  }

  // Each end moves by so many lengths.
  #move(first, last) {
    const [from, to] = this.#window;
    const length = Math.max(1000, to - from);
    this.#window = [from + first * length, to + last * length];
    showRange(...this.#window);
  }
}
