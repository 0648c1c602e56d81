// Draws raw readings as dots, cleaned values as a line in its error band, and repairs and doubts as rings.

import { byId, html, render } from './dom.js';
import { formatCount, formatDigits, formatFigure, formatReading, formatShare, formatTime, withUnit } from './format.js';
import { onDrag } from './plot-drag.js';
import { silences } from './silences.js';

const CHARACTER_WIDTH = 7.7;
const SHADES = { bad: 'bad', good: 'good', selected: 'accent' };

// Its legend writes markup and inline styles, which the page's policy forbids.
Dygraph.PLUGINS = Dygraph.PLUGINS.filter((plugin) => plugin !== Dygraph.Plugins.Legend);

const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
const bar = (value, error = 0) => [value - error, value, value + error];

// A value that has a cause, and was left as it came.
const isDoubted = ({ value, repaired, cause }) => value != null && cause != null && !repaired;

// In dygraphs a null is passed over, and a NaN breaks the line.
function toTable({ cleaned, raw, stretches }) {
  const rows = [
    ...raw.map(({ time, value }) => [time, bar(value), null, null, null]),
    ...cleaned.map((point) => {
      const { time, value, error, repaired } = point;
      const ring = (isMeant) => (isMeant && value != null ? bar(value) : null);
      return [time, null, bar(value ?? NaN, error ?? 0), ring(repaired), ring(isDoubted(point))];
    }),
    ...silences(raw, stretches.raw).map((time) => [time, bar(NaN), null, null, null]),
    ...silences(cleaned, stretches.cleaned).map((time) => [time, null, bar(NaN), null, null]),
  ];
  return rows.sort((a, b) => a[0] - b[0]).map(([time, ...series]) => [new Date(time), ...series]);
}

// Leaves room for the usual band, not the widest: a sensor's first bars are huge, while its noise is learned.
function valueRange({ cleaned, raw }, fitCleaned) {
  const known = cleaned.filter((point) => point.value != null);
  const errors = known.map((point) => point.error ?? 0).sort((a, b) => a - b);
  const usual = errors[Math.floor(errors.length * 0.75)] ?? 0;
  const values = known.flatMap(({ value }) => [value - usual, value + usual]);
  if (!fitCleaned || known.length === 0) values.push(...raw.map((point) => point.value));
  if (values.length === 0) return [0, 1];
  const [low, high] = [Math.min(...values), Math.max(...values)];
  const margin = high - low > Math.abs(high) * 1e-12 ? (high - low) * 0.06 : Math.abs(high) * 0.01 || 1;
  return [low - margin, high + margin];
}

// A ring at either end stays whole.
const padded = ([from, to]) => [from - (to - from) / 200, to + (to - from) / 200];

// Round values with all their digits, and the room that the longest takes.
function valueAxis([low, high]) {
  const least = (high - low) / 9;
  const step = [1, 2, 5, 10].map((each) => each * 10 ** Math.floor(Math.log10(least))).find((each) => each >= least);
  const ticks = Array.from({ length: 10 }, (_, index) => (Math.ceil(low / step) + index) * step)
    .filter((value) => value <= high).map((v) => ({ v, label: formatDigits(v, 14) }));
  const longest = Math.max(3, ...ticks.map(({ label }) => label.length));
  return { ticker: () => ticks, axisLabelWidth: Math.ceil(longest * CHARACTER_WIDTH) + 4 };
}

function drawShades(context, area, graph, shades) {
  context.save();
  for (const { period, kind } of shades) {
    const [left, right] = period.map((time) => Math.min(Math.max(graph.toDomXCoord(time), area.x), area.x + area.w));
    if (right <= area.x || left >= area.x + area.w) continue;
    context.fillStyle = colour(SHADES[kind]);
    context.globalAlpha = 0.14;
    context.fillRect(left, area.y, Math.max(2, right - left), area.h);
    context.globalAlpha = 1;
    context.fillRect(left, area.y, Math.max(2, right - left), 4);
  }
  context.restore();
}

function nearest(points, time) {
  const distance = (point) => Math.abs(point.time - time);
  return points.reduce((best, point) => (distance(point) < distance(best) ? point : best), points[0]);
}

function drawRing(graph, series, context, x, y, stroke, radius) {
  context.beginPath();
  context.arc(x, y, radius, 0, 2 * Math.PI);
  context.lineWidth = 2;
  context.strokeStyle = stroke;
  context.stroke();
}

const rings = (name) => ({
  color: colour(name), strokeWidth: 0, drawPoints: true, pointSize: 4.5, fillAlpha: 0, drawPointCallback: drawRing,
});

// A line through the readings of several sensors would only zigzag between them.
function appearance({ isOneSensor }) {
  return {
    gridLineColor: colour('line'),
    axisLineColor: colour('line'),
    series: {
      raw: { color: colour('raw'), strokeWidth: isOneSensor ? 0.6 : 0, drawPoints: true, pointSize: 1.6, fillAlpha: 0 },
      cleaned: { color: colour('cleaned'), strokeWidth: 1.6, fillAlpha: 0.2 },
      repaired: rings('repair'),
      doubted: rings('violet'),
    },
  };
}

export class Plot {
  #graph = null;
  #points = { cleaned: [], raw: [] };
  #pointedTime = null;

  // A drag zooms, or selects while the button for that is pressed or Shift is held.
  constructor({ onZoom, onUnzoom, onSelect }) {
    const button = byId('live-select');
    const setSelecting = (isOn) => (button.ariaPressed = String(isOn));
    button.onclick = () => setSelecting(button.ariaPressed !== 'true');
    onDrag((pixels) => this.#graph.toDataXCoord(pixels), (from, to, { shiftKey }) => {
      (shiftKey || button.ariaPressed === 'true' ? onSelect : onZoom)(from, to);
      setSelecting(false);
    });
    byId('plot').ondblclick = onUnzoom;
    matchMedia('(prefers-color-scheme: dark)').onchange = () => this.#graph?.updateOptions(appearance(this.#points));
    new ResizeObserver(() => byId('plot').clientWidth > 0 && this.#graph?.resize()).observe(byId('plot'));
  }

  draw(points, fitCleaned) {
    this.#points = points;
    const [from, to] = points.window ?? [];
    if (!(this.#pointedTime >= from && this.#pointedTime <= to)) this.#pointedTime = null;
    const file = toTable(points);
    byId('plot').classList.toggle('blank', file.length === 0);
    if (file.length > 0) {
      const range = valueRange(points, fitCleaned);
      const axes = { x: { drawGrid: false, pixelsPerLabel: 80 }, y: valueAxis(range) };
      const options = { ...appearance(points), valueRange: range, dateWindow: padded(points.window), axes };
      if (this.#graph) this.#graph.updateOptions({ ...options, file });
      else this.#graph = new Dygraph(byId('plot'), file, { ...this.#fixedOptions(), ...options });
    }
    this.#drawLegend();
  }

  #fixedOptions() {
    const pointAt = (time) => {
      this.#pointedTime = time;
      this.#drawLegend();
    };
    return {
      labels: ['time', 'raw', 'cleaned', 'repaired', 'doubted'],
      labelsUTC: true,
      customBars: true,
      connectSeparatedPoints: true,
      axisLabelFontSize: 12,
      gridLineWidth: 1,
      interactionModel: {},
      underlayCallback: (context, area, graph) => drawShades(context, area, graph, this.#points.shades),
      highlightCallback: (event, time) => pointAt(time),
      unhighlightCallback: () => pointAt(null),
    };
  }

  // Gives the values under the pointer, or else the newest.
  #drawLegend() {
    const { cleaned, raw, units, window, shades, isSameColumn, marksRepairs, marksCauses } = this.#points;
    const isInSight = (point) => point.time <= window[1];
    const isShaded = (kind) => shades.some(({ period: [from, to], ...shade }) =>
      shade.kind === kind && from < window[1] && to > window[0]);
    const time = this.#pointedTime ?? (cleaned.findLast(isInSight) ?? raw.at(-1))?.time;
    const point = nearest(cleaned, time);
    const completeness = point?.completeness != null && `${formatShare(point.completeness)} complete · `;
    const rawError = isSameColumn ? point?.error : null;
    const entry = (kind, label, value) => html('span', { class: `entry ${kind}` }, `${label} `, html('b', {}, value));
    render(byId('legend'), time !== undefined && [
      entry('raw', 'Raw', withUnit(formatReading(nearest(raw, time)?.value, rawError), units.raw)),
      entry('cleaned', 'Cleaned', withUnit(formatReading(point?.value, point?.error), units.cleaned)),
      entry('band', 'Error band',
        point?.error == null ? 'unknown' : withUnit(`± ${formatFigure(point.error)}`, units.cleaned)),
      marksRepairs && entry('repair', 'Repairs', formatCount(cleaned.filter((each) => each.repaired).length)),
      marksCauses && entry('doubt', 'Doubted', formatCount(cleaned.filter(isDoubted).length)),
      isShaded('bad') && entry('marked-bad', 'Marked bad'),
      isShaded('good') && entry('marked-good', 'Not to be repaired'),
      html('span', { class: 'moment' }, point?.cause && `${point.cause} · `,
        point?.repaired ? 'repaired · ' : completeness, `${formatTime(time)} UTC`),
    ]);
  }
}
