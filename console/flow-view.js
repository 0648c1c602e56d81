// How rows flow: between streams and queries, and through the stages of the chosen query.

import { run } from './api.js';
import { kindOf, sameName, unitOf } from './catalog.js';
import { byId, html, render } from './dom.js';
import { formatColumn, formatCount, formatFigure, formatRate, plural, quoteName } from './format.js';
import { drawGraph } from './graph.js';
import { showKept } from './kept.js';
import { Rates } from './rates.js';
import { linkTo } from './route.js';
import { empty, hint } from './widgets.js';

const MAX_NODES = 300;
const NODE_WIDTH = 190;
const STAGE_WIDTHS = { least: 240, most: 520 };

const idOf = (name) => name.toLowerCase();
const columnsIn = (item) => Object.keys({ ...item.units, ...item.kinds })
  .map((column) => formatColumn(column, [unitOf(item, column), kindOf(item, column)].filter(Boolean).join(', ')));

function sinkNode({ name, to, written, queued, lost, fault }, queries) {
  const counts = `${formatCount(queued)} waiting · ${formatCount(lost)} lost`;
  return {
    id: `sink ${name}`,
    inputs: queries.filter(({ sinks }) => sinks.some((each) => sameName(each, name))).map((query) => idOf(query.name)),
    kind: 'sink',
    title: name,
    figure: fault ? 'down' : '',
    lines: [`sink · ${plural(written, 'row')}`, counts],
    tip: [name, to, counts, fault].filter(Boolean).join('\n'),
    isFaulty: Boolean(fault),
  };
}

function fitsOf({ source, fits, failures }) {
  if (!source) return 'from a file';
  return `${fits === 0 ? 'no fit' : plural(fits, 'fit')}${failures > 0 ? ` · ${formatCount(failures)} failed` : ''}`;
}

function catalogNodes({ streams, queries, tables, models, sinks }, chosen, rate) {
  const node = (kind, { name }, inputs, lines) =>
    ({ id: idOf(name), inputs: inputs.map(idOf), kind, title: name, lines, figure: '' });
  const flowing = (kind, item, inputs, count) => ({
    ...node(kind, item, inputs, [count, [`${formatCount(item.rejected)} rejected`, ...columnsIn(item)].join(' · ')]),
    tip: [item.name, ...columnsIn(item)].join('\n'),
    figure: formatRate(rate(idOf(item.name))),
  });
  const declared = [
    ...streams.map((stream) => flowing('stream', stream, [], `stream · ${plural(stream.sensors, 'sensor')}`)),
    ...tables.map((table) => node('table', table, [], [`table · ${plural(table.rows, 'row')}`])),
    ...models.map((model) => ({
      ...node('model', model, model.source ? [model.source] : [], [`model of ${model.target}`, fitsOf(model)]),
      tip: [model.name, fitsOf(model), model.failure].filter(Boolean).join('\n'),
      isFaulty: Boolean(model.failure),
    })),
    ...queries.map((query) => ({
      ...flowing('query', query, query.reads, `query · ${plural(query.emitted, 'row')}`),
      link: linkTo('flow', query.name),
      chosen: query.name === chosen,
      isFaulty: query.suspended,
    })),
  ];
  // Built-in streams are known only from the queries that name them.
  const builtIn = queries.flatMap((query) => query.reads).filter((name) => idOf(name).startsWith('sys.'));
  return [
    ...declared,
    ...[...new Set(builtIn)].map((name) => node('stream', { name }, [], ['built in'])),
    ...sinks.map((sink) => sinkNode(sink, queries)),
  ];
}

function stageNodes(stages, rate) {
  const sources = new Set(stages.flatMap((stage) => stage.inputs).filter((input) => typeof input === 'string'));
  const bars = (stage) => Object.entries(stage.bars).filter(([, bar]) => bar.confidence != null)
    .map(([column, bar]) => ` · ${column} ± ${formatFigure(bar.accuracy + bar.confidence)}`).join('');
  return [
    ...[...sources].map((name) => ({ id: name, inputs: [], kind: 'stream', title: name, lines: ['source'] })),
    ...stages.map((stage) => ({
      id: stage.id,
      inputs: stage.inputs,
      kind: 'stage',
      title: stage.stage,
      figure: formatRate(rate(stage)),
      lines: [stage.does, `${formatCount(stage.rows_in)} in, ${formatCount(stage.rows_out)} out${bars(stage)}`],
      tip: `${stage.does}\n\nQuality: ${stage.quality}`,
    })),
  ];
}

export class FlowView {
  #rates = new Rates();
  #stageRates = new Rates();

  async refresh(catalog, query) {
    this.#drawCatalog(catalog, query);
    showKept(catalog);
    byId('stages-title').textContent = query ? `Stages of ${query}` : 'Stages';
    if (query) {
      const [plan] = await run(`EXPLAIN ${quoteName(query)};`);
      this.#drawStages(query, plan);
    } else {
      render(byId('stages'), empty('There is no query yet. ', html('a', { href: '#build' }, 'Build one.')));
      render(byId('statement'));
    }
  }

  #drawCatalog(catalog, query) {
    const rate = this.#rates.measure(new Map([
      ...catalog.streams.map((stream) => [idOf(stream.name), stream.accepted]),
      ...catalog.queries.map((each) => [idOf(each.name), each.emitted]),
    ]));
    const nodes = catalogNodes(catalog, query, rate);
    render(byId('dag'),
      nodes.length === 0
        ? empty('There is no stream yet. ', html('a', { href: '#build' }, 'Create one.'))
        : drawGraph(nodes.slice(0, MAX_NODES), 'Streams and queries', NODE_WIDTH, byId('dag').clientWidth),
      nodes.length > MAX_NODES && hint(`The first ${MAX_NODES} of ${formatCount(nodes.length)}.`));
  }

  #drawStages(query, plan) {
    const key = (stage) => `${query} ${stage.id}`;
    const rate = this.#stageRates.measure(new Map(plan.rows.map((stage) => [key(stage), stage.rows_out])));
    const nodes = stageNodes(plan.rows, (stage) => rate(key(stage)));
    const branches = plan.rows.some((stage) => stage.inputs.length > 1) ? 2 : 1;
    const room = byId('stages').clientWidth;
    const width = Math.min(STAGE_WIDTHS.most, Math.max(STAGE_WIDTHS.least, 0.9 * room / branches - 16));
    render(byId('stages'),
      nodes.length === 0 ? empty('It passes its rows on as they are.') : drawGraph(nodes, 'Stages', width, room));
    const settings = Object.entries(plan.parameters).map(([name, value]) => `${name} = ${value}`);
    render(byId('statement'), html('pre', {}, plan.current_statement),
      settings.length > 0 && hint(`Running with ${settings.join(', ')}.`));
  }
}
