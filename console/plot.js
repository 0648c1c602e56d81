// Draws raw readings as dots, cleaned values as a line in its error band, and repairs and doubts as rings.

import { byId, html, render } from './dom.js';
import { formatCount, formatFigure, formatReading, formatShare, formatTime, withUnit } from './format.js';

// Its legend writes markup and inline styles, which the page's policy forbids.
Dygraph.PLUGINS = Dygraph.PLUGINS.filter((plugin) => plugin !== Dygraph.Plugins.Legend);

const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
const bar = (value, error = 0) => [value - error, value, value + error];

// A value that has a cause, and was left as it came.
const isDoubted = ({ value, repaired, cause }) => value != null && cause != null && !repaired;

// The moments just after which the points stop for far longer than is usual.
function silences(points) {
  const steps = points.slice(1).map((point, index) => point.time - points[index].time);
  const sorted = steps.filter((step) => step > 0).sort((a, b) => a - b);
  const usual = sorted[Math.floor(sorted.length / 2)];
  return points.filter((point, index) => steps[index] > 10 * usual).map((point) => point.time + 1);
}

// In dygraphs a null is passed over, and a NaN breaks the line.
function toTable({ cleaned, raw }) {
  const rows = [
    ...raw.map(({ time, value }) => [time, bar(value), null, null, null]),
    ...cleaned.map((point) => {
      const { time, value, error, repaired } = point;
      const ring = (isMeant) => (isMeant && value != null ? bar(value) : null);
      return [time, null, bar(value ?? NaN, error ?? 0), ring(repaired), ring(isDoubted(point))];
    }),
    ...silences(raw).map((time) => [time, bar(NaN), null, null, null]),
    ...silences(cleaned).map((time) => [time, null, bar(NaN), null, null]),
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
  const margin = (high - low) * 0.06 || 1;
  return [low - margin, high + margin];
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

  constructor() {
    byId('live-unzoom').onclick = () => this.resetZoom();
    matchMedia('(prefers-color-scheme: dark)').onchange = () => this.#graph?.updateOptions(appearance(this.#points));
    new ResizeObserver(() => byId('plot').clientWidth > 0 && this.#graph?.resize()).observe(byId('plot'));
  }

  draw(points, fitCleaned) {
    this.#points = points;
    const file = toTable(points);
    byId('plot').classList.toggle('blank', file.length === 0);
    if (file.length > 0) {
      const options = { ...appearance(points), valueRange: valueRange(points, fitCleaned) };
      if (this.#graph) this.#graph.updateOptions({ ...options, file });
      else this.#graph = new Dygraph(byId('plot'), file, { ...this.#fixedOptions(), ...options });
    }
    this.#drawLegend();
  }

  resetZoom() {
    this.#graph?.updateOptions({ dateWindow: null });
    byId('live-unzoom').hidden = true;
  }

  #fixedOptions() {
    const pointAt = (time) => {
      this.#pointedTime = time;
      this.#drawLegend();
    };
    // Without its touch handlers, a finger on the plot scrolls the page.
    const { mousedown, willDestroyContextMyself } = Dygraph.defaultInteractionModel;
    return {
      labels: ['time', 'raw', 'cleaned', 'repaired', 'doubted'],
      labelsUTC: true,
      customBars: true,
      connectSeparatedPoints: true,
      xRangePad: 6,
      axisLabelFontSize: 12,
      gridLineWidth: 1,
      axes: { x: { drawGrid: false, pixelsPerLabel: 80 }, y: { axisLabelWidth: 40, pixelsPerLabel: 32 } },
      interactionModel: { mousedown, willDestroyContextMyself, dblclick: () => this.resetZoom() },
      highlightCallback: (event, time) => pointAt(time),
      unhighlightCallback: () => pointAt(null),
      zoomCallback: () => (byId('live-unzoom').hidden = !this.#graph.isZoomed('x')),
    };
  }

  // Gives the values under the pointer, or else the newest.
  #drawLegend() {
    const { cleaned, raw, units, marksRepairs, marksCauses } = this.#points;
    const time = this.#pointedTime ?? (cleaned.at(-1) ?? raw.at(-1))?.time;
    const point = nearest(cleaned, time);
    const completeness = point?.completeness != null && `${formatShare(point.completeness)} complete · `;
    const entry = (kind, label, value) => html('span', { class: `entry ${kind}` }, `${label} `, html('b', {}, value));
    render(byId('legend'), time !== undefined && [
      entry('raw', 'Raw', withUnit(formatReading(nearest(raw, time)?.value), units.raw)),
      entry('cleaned', 'Cleaned', withUnit(formatReading(point?.value), units.cleaned)),
      entry('band', 'Error band',
        point?.error == null ? 'unknown' : withUnit(`± ${formatFigure(point.error)}`, units.cleaned)),
      marksRepairs && entry('repair', 'Repairs', formatCount(cleaned.filter((each) => each.repaired).length)),
      marksCauses && entry('doubt', 'Doubted', formatCount(cleaned.filter(isDoubted).length)),
      html('span', { class: 'moment' }, point?.cause && `${point.cause} · `,
        point?.repaired ? 'repaired · ' : completeness, `${formatTime(time)} UTC`),
    ]);
  }
}
