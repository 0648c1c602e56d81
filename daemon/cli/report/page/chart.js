// The plot of one series: the raw readings above, the cleaned values below, and a lane for each kind of mark.
import { rangeOf, timeTicks, valueTicks } from './axes.js';
import { html, svg } from './dom.js';
import { lengthText, timeText } from './format.js';

const [WIDTH, LEFT, RIGHT, LANE] = [1100, 86, 1070, 13];
const MARK_KINDS = ['doubted', 'suspect', 'fail', 'repaired', 'blanked', 'rejected'];
// Each kind has its own shape, for those who cannot tell the colours apart.
const MARK_SHAPES = {
  doubted: 'm0-3.5l3.5 3.5-3.5 3.5-3.5-3.5z',
  suspect: 'm0-4l4 7h-8z',
  fail: 'm-3-3l6 6m0-6l-6 6',
  repaired: 'm-3 0a3 3 0 1 0 6 0a3 3 0 1 0-6 0',
  blanked: 'm-3-3h6v6h-6z',
  rejected: 'm-4 0h8m-4-4v8',
};

const tenths = (number) => number.toFixed(1);

// A plot's lists, with names and with times that stand alone.
function unpacked({ from, raw, cleaned, marks }) {
  const steps = raw.slice(1).map(([time], i) => time - raw[i][0]);
  const isApart = (i) => steps[i - 1] > 2.5 * Math.min(steps[i - 2] ?? Infinity, steps[i] ?? Infinity);
  return {
    raw: raw.map(([time, least, most = least], i) => ({ time: from + time, least, most, starts: isApart(i) })),
    cleaned: cleaned.map(([time, starts, least, most, below, above]) =>
      ({ time: from + time, starts, least, most, below, above })),
    marks: marks.map(([time, kind, count, value, cause]) => ({ time: from + time, kind, count, value, cause })),
  };
}

function runsOf(points, belongs = () => true) {
  const runs = [];
  points.forEach((point, i) => {
    if (!belongs(point)) return;
    if (i === 0 || point.starts || !belongs(points[i - 1])) runs.push([]);
    runs.at(-1).push(point);
  });
  return runs;
}

function linePath(points, x, y) {
  const stroke = ({ time, least, most }) => `${x(time)} ${y(least)}${most > least ? `V${y(most)}` : 'h0'}`;
  return runsOf(points).map((run) => `M${run.map(stroke).join('L')}`).join('');
}

function bandPath(points, x, y) {
  return runsOf(points, ({ below }) => below !== undefined).map((run) => {
    const top = run.map(({ time, most, above }) => `${x(time)} ${y(most + above)}`);
    const bottom = run.map(({ time, least, below }) => `${x(time)} ${y(least - below)}`).reverse();
    return `M${[...top, ...bottom].join('L')}z`;
  }).join('');
}

const extremesOf = (points) => points.flatMap(({ least, most }) => [least, most]);

// The few widest bars, such as a sensor's first, must not flatten the line.
function cleanedRange(points) {
  const reaches = points.map(({ above }) => above ?? 0).sort((a, b) => a - b);
  const usual = 2 * reaches[Math.floor(0.95 * (reaches.length - 1))];
  return rangeOf(points.flatMap(({ least, most, below = 0, above = 0 }) =>
    [least - Math.min(below, usual), most + Math.min(above, usual)]));
}

// `content` gets the function that places a value. It is cut off at the panel's edges.
function panel(name, title, top, height, range, content) {
  const [low, high] = range ?? [0, 1];
  const y = (value) => tenths(height * Math.max(-9, Math.min(10, (high / 2 - value / 2) / (high / 2 - low / 2))));
  const ticks = range ? valueTicks(range) : [];
  return svg('g', { class: `panel ${name}`, transform: `translate(0 ${top})` },
    svg('text', { class: 'title', x: LEFT, y: -5 }, range ? title : `${title}: no values`),
    ticks.map(([value, text]) => [svg('path', { class: 'grid', d: `M${LEFT} ${y(value)}H${RIGHT}` }),
      svg('text', { class: 'value', x: LEFT - 6, y: Number(y(value)) + 4 }, text)]),
    svg('svg', { width: WIDTH, height }, content(y)),
    svg('rect', { class: 'frame', x: LEFT, width: RIGHT - LEFT, height }));
}

function markPaths(marks, x, place) {
  return MARK_KINDS.map((kind) => {
    const d = marks.filter((mark) => mark.kind === kind)
      .map((mark) => `M${x(mark.time)} ${place(mark)}${MARK_SHAPES[kind]}`);
    return d.length > 0 && svg('path', { class: `mark ${kind}`, d: d.join('') });
  });
}

// Everything that is drawn for a period, and its height.
function drawing({ section, titles, gaps }, all, from, to) {
  const x = (time) => tenths(LEFT + (RIGHT - LEFT) * (to > from ? (time - from) / (to - from) : 0.5));
  const [raw, cleaned, marks] = [all.raw, all.cleaned, all.marks].map((points) =>
    points.filter(({ time }) => time >= from && time <= to));
  const edges = gaps.filter((gap) => gap.to > from && gap.from < to)
    .map((gap) => [x(Math.max(from, gap.from)), x(Math.min(to, gap.to))]);
  const shade = (height) =>
    svg('path', { class: 'gap', d: edges.map(([left, right]) => `M${left} 0H${right}v${height}H${left}z`).join('') });
  const removed = marks.filter(({ kind }) => kind === 'blanked' || kind === 'rejected');
  const parts = [];
  let top = 20;
  if (titles.raw) {
    parts.push(panel('raw', titles.raw, top, 110, rangeOf(extremesOf(raw)), (y) => [shade(110),
      svg('path', { class: 'removed', d: removed.map(({ time }) => `M${x(time)} 0v110`).join('') }),
      svg('path', { class: 'line', d: linePath(raw, x, y) })]));
    top += 134;
  }
  const standing = marks.filter((mark) => mark.value !== null && mark.kind !== 'rejected');
  parts.push(panel('cleaned', titles.cleaned, top, 170, cleanedRange(cleaned), (y) => [shade(170),
    svg('path', { class: 'band', d: bandPath(cleaned, x, y) }),
    svg('path', { class: 'line', d: linePath(cleaned, x, y) }),
    markPaths(standing, x, ({ value }) => y(value))]));
  top += 170;
  const lanes = MARK_KINDS.filter((kind) => all.marks.some((mark) => mark.kind === kind));
  const laneOf = ({ kind }) => top + (lanes.indexOf(kind) + 0.75) * LANE;
  parts.push(svg('g', { class: 'lanes' }, markPaths(marks, x, laneOf),
    lanes.map((kind) => svg('text', { class: 'value', x: LEFT - 8, y: laneOf({ kind }) + 4 }, kind))));
  top += lanes.length * LANE + 4;
  const ticks = to > from ? timeTicks(section, from, to) : [[from, timeText(section, from)]];
  parts.push(ticks.map(([time, text]) => [svg('path', { class: 'tick', d: `M${x(time)} ${top}v4` }),
    svg('text', { class: 'time', x: Math.min(x(time), WIDTH - 52), y: top + 16 }, text)]));
  return [parts, top + 22];
}

// What lies nearest to a time, if it is within `reach`.
function readout(section, all, time, reach) {
  const nearest = (points) => points.reduce((best, point) =>
    (Math.abs(point.time - time) <= (best ? Math.abs(best.time - time) : reach) ? point : best), null);
  const [raw, cleaned, mark] = [all.raw, all.cleaned, all.marks].map(nearest);
  const values = ({ least, most }) => (most > least ? `${least} to ${most}` : least);
  const bar = cleaned?.above === undefined ? '' : ` ± ${Math.max(cleaned.above, cleaned.below)}`;
  return [timeText(section, (cleaned ?? raw ?? mark)?.time ?? Math.round(time / 1000) * 1000),
    raw && `raw ${values(raw)}`, cleaned && `${section.kind === 'query' ? 'cleaned ' : ''}${values(cleaned)}${bar}`,
    mark && `${mark.count} ${mark.kind}${mark.cause && ` (${mark.cause})`} at ${timeText(section, mark.time)}`,
  ].filter(Boolean).join(' · ');
}

export function chart(section, { plot, gaps }, titles) {
  const all = unpacked(plot);
  const thinning = plot.slice ? ` Each stroke spans the least and the greatest value of ${lengthText(plot.slice)}.`
    : '';
  const hint = `Drag to zoom, and double-click to go back. Gaps are shaded.${thinning}`;
  const caption = html('figcaption', {}, hint);
  const choice = svg('rect', { class: 'choice', height: '100%' });
  const picture = svg('svg', { class: 'chart', role: 'img', 'aria-label': titles.cleaned });
  // A silence at the end is shown, unless it would leave no room for the values.
  const last = section.to - plot.from < 4 * (plot.to - plot.from) ? Math.max(section.to, plot.to) : plot.to;
  let [from, to, dragStart] = [plot.from, last, null];

  function show(start, end) {
    [from, to] = [start, end];
    const [parts, height] = drawing({ section, titles, gaps }, all, from, to);
    picture.setAttribute('viewBox', `0 0 ${WIDTH} ${height}`);
    picture.replaceChildren(svg('g', {}, parts), choice);
  }
  function placeOf({ clientX }) {
    const { left, width } = picture.getBoundingClientRect();
    return Math.max(LEFT, Math.min(RIGHT, (clientX - left) * WIDTH / width));
  }
  const timeAt = (place) => from + (to - from) * (place - LEFT) / (RIGHT - LEFT);
  function endDrag() {
    dragStart = null;
    choice.setAttribute('width', 0);
  }

  picture.onpointerdown = (event) => { dragStart = placeOf(event); };
  picture.onpointermove = (event) => {
    const place = placeOf(event);
    caption.textContent = readout(section, all, timeAt(place), (to - from) / 100);
    if (dragStart === null) return;
    choice.setAttribute('x', Math.min(place, dragStart));
    choice.setAttribute('width', Math.abs(place - dragStart));
  };
  picture.onpointerup = (event) => {
    const [start, end] = [dragStart ?? placeOf(event), placeOf(event)].sort((a, b) => a - b);
    endDrag();
    if (end - start > 5) show(timeAt(start), timeAt(end));
  };
  picture.onpointerleave = () => {
    endDrag();
    caption.textContent = hint;
  };
  picture.ondblclick = () => show(plot.from, last);
  show(from, to);
  return html('figure', {}, picture, caption);
}
