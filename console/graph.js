// Draws a directed acyclic graph from the top down, each node a layer below the lowest of its inputs.

import { svg } from './dom.js';
import { shorten } from './format.js';

const GAP = { across: 14, down: 30 };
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

// Each node goes as near below its inputs as its neighbours allow, which keeps most edges from crossing.
function place(layers, width, height) {
  const places = new Map();
  layers.forEach((layer, level) => {
    const wish = (node) => {
      const above = node.inputs.map((id) => places.get(id)).filter(Boolean);
      const mean = above.reduce((sum, { x }) => sum + x, 0) / (above.length || 1);
      // An edge that skips a layer would pass behind the node between.
      const skips = above.some((input) => input.level < level - 1 && input.x === mean);
      return skips ? mean + width * 0.75 : mean;
    };
    let free = MARGIN;
    for (const [node, wished] of layer.map((each) => [each, wish(each)]).sort((a, b) => a[1] - b[1])) {
      const x = Math.max(free, wished);
      places.set(node.id, { x, y: MARGIN + level * (height + GAP.down), level });
      free = x + width + GAP.across;
    }
  });
  return places;
}

function edge(from, to, width, height) {
  const [x1, y1, x2, y2] = [from.x + width / 2, from.y + height, to.x + width / 2, to.y];
  const curve = `M${x1} ${y1}C${x1} ${y1 + GAP.down * 0.7} ${x2} ${y2 - GAP.down} ${x2} ${y2 - 5}`;
  return svg('path', { class: 'edge', d: `${curve}V${y2 - 1}m-4 -5l4 5l4 -5` });
}

function box({ kind, title, figure = '', lines, tip, link, chosen }, { x, y }, width, height) {
  const room = Math.floor((width - 2 * PADDING) / CHARACTER_WIDTH);
  const baseline = (line) => y + PADDING + 11 + line * LINE_HEIGHT;
  return svg(link ? 'a' : 'g', { class: `node ${kind}`, href: link, 'aria-current': chosen && 'true' },
    svg('title', {}, tip ?? title),
    svg('rect', { x, y, width, height, rx: 8 }),
    svg('text', { class: 'name', x: x + PADDING, y: baseline(0) }, shorten(title, room - figure.length - 2)),
    svg('text', { class: 'figure', x: x + width - PADDING, y: baseline(0), 'text-anchor': 'end' }, figure),
    lines.map((line, index) => svg('text', { x: x + PADDING, y: baseline(index + 1) }, shorten(line, room))));
}

// A node has an `id`, the ids of its `inputs`, a `kind`, a `title` and `lines` of text;
// and perhaps a `figure`, a `tip`, a `link` and `chosen`.
export function drawGraph(nodes, label, width) {
  const height = 2 * PADDING - 3 + LINE_HEIGHT * (1 + Math.max(...nodes.map((node) => node.lines.length)));
  const places = place(toLayers(nodes), width, height);
  const extent = (axis) => Math.max(...[...places.values()].map((each) => each[axis])) + MARGIN;
  const edges = nodes.flatMap((node) => node.inputs.filter((id) => places.has(id))
    .map((id) => edge(places.get(id), places.get(node.id), width, height)));
  return svg('svg', { width: extent('x') + width, height: extent('y') + height, role: 'group', 'aria-label': label },
    edges, nodes.map((node) => box(node, places.get(node.id), width, height)));
}
