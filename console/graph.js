// Draws a directed acyclic graph from the top down, each node a layer below the lowest of its inputs.

import { svg } from './dom.js';
import { shorten } from './format.js';

const GAP = { across: 14, down: 36 };
const MARGIN = 3;
const PADDING = 10;
const LINE_HEIGHT = 18;
const CHARACTER_WIDTH = 7;

function toLayers(nodes) {
  const nodeOf = new Map(nodes.map((node) => [node.id, node]));
  const depths = new Map();
  const depth = (node) => {
    if (!depths.has(node)) {
      depths.set(node, 0);
      const inputs = node.inputs.map((id) => nodeOf.get(id)).filter(Boolean);
      depths.set(node, Math.max(0, ...inputs.map((input) => depth(input) + 1)));
    }
    return depths.get(node);
  };
  const layers = [];
  for (const node of nodes) (layers[depth(node)] ??= []).push(node);
  return layers.filter(Boolean);
}

// A layer that is wider than the room goes on in further ones. Some room is left for the lanes between its nodes.
function wrap(layers, width, room) {
  const most = Math.max(1, Math.floor(0.9 * room / (width + GAP.across)));
  return layers.flatMap((layer) => Array.from({ length: Math.ceil(layer.length / most) },
    (_, part) => layer.slice(part * most, (part + 1) * most)));
}

// An edge that skips layers gets a lane of no width in each, so that it does not pass behind their nodes.
function addLanes(layers) {
  const levels = new Map(layers.flatMap((layer, level) => layer.map((node) => [node.id, level])));
  const routed = layers.map(() => []);
  const lanes = new Set();
  const reach = (source, level) => {
    if (levels.get(source) >= level) return source;
    const id = `lane ${level} of ${source}`;
    if (!lanes.has(id)) routed[level].push({ id, inputs: [reach(source, level - 1)], isLane: true });
    lanes.add(id);
    return id;
  };
  layers.forEach((layer, level) => layer.forEach((node) => routed[level].push(
    { ...node, inputs: node.inputs.filter((id) => levels.has(id)).map((id) => reach(id, level - 1)) })));
  return routed;
}

// Each node goes as near below its inputs as its neighbours and the room allow, which
// keeps most edges from crossing.
function place(layers, nodeWidth, height, room) {
  const places = new Map();
  layers.forEach((layer, level) => {
    const wish = (node) =>
      node.inputs.reduce((sum, id) => sum + (places.get(id)?.centre ?? 0), 0) / (node.inputs.length || 1);
    const widthOf = (node) => (node.isLane ? 0 : nodeWidth);
    let free = MARGIN;
    let needed = layer.reduce((sum, node) => sum + widthOf(node) + GAP.across, 0);
    for (const node of [...layer].sort((a, b) => wish(a) - wish(b))) {
      const width = widthOf(node);
      const x = Math.max(free, Math.min(wish(node) - width / 2, room - needed));
      needed -= width + GAP.across;
      places.set(node.id, { node, x, y: MARGIN + level * (height + GAP.down), centre: x + width / 2, end: x + width });
      free = x + width + GAP.across;
    }
  });
  return places;
}

function edge(from, to, height) {
  const [x1, y1, x2, y2] = [from.centre, from.y + height, to.centre, to.y];
  const curve = `M${x1} ${y1}C${x1} ${y1 + GAP.down * 0.7} ${x2} ${y2 - GAP.down * 0.8} ${x2} ${y2 - 5}`;
  const ending = to.node.isLane ? `V${y2 + height}` : `V${y2 - 1}m-4 -5l4 5l4 -5`;
  return svg('path', { class: 'edge', d: curve + ending });
}

function box({ kind, isFaulty, title, figure = '', lines, tip, link, chosen }, { x, y }, width, height) {
  const room = Math.floor((width - 2 * PADDING) / CHARACTER_WIDTH);
  const baseline = (line) => y + PADDING + 11 + line * LINE_HEIGHT;
  return svg(link ? 'a' : 'g', { class: `node ${kind}${isFaulty ? ' faulty' : ''}`, href: link,
    'aria-current': chosen && 'true' },
    svg('title', {}, tip ?? [title, ...lines].join('\n')),
    svg('rect', { x, y, width, height, rx: 8 }),
    svg('text', { class: 'name', x: x + PADDING, y: baseline(0) }, shorten(title, room - figure.length - 2)),
    svg('text', { class: 'figure', x: x + width - PADDING, y: baseline(0), 'text-anchor': 'end' }, figure),
    lines.map((line, index) => svg('text', { x: x + PADDING, y: baseline(index + 1) }, shorten(line, room))));
}

// A node has an `id`, the ids of its `inputs`, a `kind`, a `title` and `lines` of text;
// and perhaps a `figure`, a `tip`, a `link`, `chosen` and `isFaulty`. What is still wider than `room` is scaled down.
export function drawGraph(nodes, label, width, room) {
  const height = 2 * PADDING - 3 + LINE_HEIGHT * (1 + Math.max(...nodes.map((node) => node.lines.length)));
  const places = place(addLanes(wrap(toLayers(nodes), width, room)), width, height, room);
  const extent = (side) => Math.max(...[...places.values()].map((each) => each[side])) + MARGIN;
  const edges = [...places.values()].map((to) => to.node.inputs.map((id) => edge(places.get(id), to, height)));
  const size = { width: extent('end'), height: extent('y') + height };
  return svg('svg', { ...size, viewBox: `0 0 ${size.width} ${size.height}`, role: 'group', 'aria-label': label },
    edges, nodes.map((node) => box(node, places.get(node.id), width, height)));
}
