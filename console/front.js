// The Pareto front of a query: a chart of two of its terms, and a table to pick from.

import { run } from './api.js';
import { byId, html, render, setOptions, svg } from './dom.js';
import { formatTerm, quoteName } from './format.js';
import { quoteTerm, termsOf } from './terms.js';
import { badge, code, empty, table } from './widgets.js';

const MAX_POINTS = 300;
const CHART = { width: 460, height: 150, left: 62, right: 440, top: 24, bottom: 118 };

const settingOf = (point, write = String) =>
  Object.entries(point.parameters).map(([name, value]) => `${write(name)} = ${value}`).join(', ');

function axis(points, term, from, to) {
  const values = points.map((point) => point[term]);
  const [low, high] = [Math.min(...values), Math.max(...values)];
  const place = (point) => from + (to - from) * (high > low ? (point[term] - low) / (high - low) : 0.5);
  return { low: formatTerm(term, low), high: formatTerm(term, high), place };
}

function chart(allPoints, [yTerm, xTerm], pick) {
  const points = allPoints.filter((point) => point[xTerm] != null && point[yTerm] != null);
  if (points.length < 2) return null;
  const { width, height, left, right, top, bottom } = CHART;
  const x = axis(points, xTerm, left, right);
  const y = axis(points, yTerm, bottom, top);
  const label = (atX, atY, anchor, text) => svg('text', { x: atX, y: atY, 'text-anchor': anchor }, text);
  const dot = (point) => svg('circle',
    { cx: x.place(point), cy: y.place(point), r: 5, class: point.running && 'running', onclick: () => pick(point) },
    svg('title', {}, settingOf(point)));
  return svg('svg',
    { class: 'front', viewBox: `0 0 ${width} ${height}`, role: 'img', 'aria-label': `${yTerm} against ${xTerm}` },
    svg('path', { class: 'axis', d: `M${left - 10} ${top - 6}V${bottom + 10}H${right + 10}` }),
    label(0, 11, 'start', yTerm), label(left - 16, top + 4, 'end', y.high), label(left - 16, bottom + 4, 'end', y.low),
    label(left, height - 6, 'middle', x.low), label((left + right) / 2, height - 6, 'middle', xTerm),
    label(right + 10, height - 6, 'end', x.high),
    points.map(dot));
}

export class Front {
  #query = null;
  #refreshNow;

  constructor(refreshNow) {
    this.#refreshNow = refreshNow;
    byId('seek-front').onsubmit = (event) => {
      event.preventDefault();
      const terms = `${byId('front-first').value}, ${byId('front-second').value}`;
      this.#attempt((name) => run(`ALTER QUERY ${name} MINIMIZE PARETO (${terms});`));
    };
  }

  show(query, quality, allPoints) {
    if (query !== this.#query) for (const id of ['front-error', 'front-first', 'front-second']) render(byId(id));
    this.#query = query;
    const tunable = Object.keys(quality.parameters).length > 0;
    const terms = Object.keys(quality.tuning.minimizes);
    const points = allPoints.slice(0, MAX_POINTS);
    byId('seek-front').hidden = !tunable;
    const offers = termsOf(quality);
    const isOffered = terms.length > 1 && terms.every((term) => offers.includes(quoteTerm(term)));
    const [first, second] = isOffered ? terms.map(quoteTerm) : [offers[0], 'timeliness'];
    setOptions(byId('front-first'), offers, first);
    setOptions(byId('front-second'), offers, second);

    if (!tunable) {
      render(byId('front'), empty('A front needs something to tune, such as ', code('OVER AUTO(10s TO 10m)'), '.'));
    } else if (points.length === 0) {
      render(byId('front'), empty('No front yet. Choose two terms to trade off. ',
        'It needs some readings, requirements that can be met, and an ', code('AUTO'), ' that is not pinned.'));
    } else {
      render(byId('front'), chart(points, terms, (point) => this.#pick(point)), this.#table(points, terms));
    }
  }

  #table(points, terms) {
    const button = (point) => html('button',
      { type: 'button', 'aria-label': `Pick ${settingOf(point)}`, onclick: () => this.#pick(point) }, 'Pick');
    return table('Points of the front', [
      ['Choice', (point) => (point.running ? badge('running') : button(point))],
      ...Object.keys(points[0].parameters).map((name) => [name, (point) => point.parameters[name], 'number']),
      ...terms.map((term) => [term, (point) => formatTerm(term, point[term]), 'number']),
    ], points);
  }

  // Numbers refer to the daemon's last SHOW FRONT, which may no longer be the one on the page.
  #pick(point) {
    this.#attempt(async (name) => {
      const [front] = await run(`SHOW FRONT ${name};`);
      const same = front.rows.find((each) => settingOf(each) === settingOf(point));
      await run(`ALTER QUERY ${name} ${same ? `PICK ${same.point}` : `SET ${settingOf(point, quoteName)}`};`);
    });
  }

  async #attempt(change) {
    try {
      await change(quoteName(this.#query));
      byId('front-error').textContent = '';
    } catch (error) {
      byId('front-error').textContent = error.message;
    }
    this.#refreshNow();
  }
}
