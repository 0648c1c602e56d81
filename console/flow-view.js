// How rows flow: between streams and queries, and through the stages of the chosen query.

import { run } from './api.js';
import { kindOf, unitOf } from './catalog.js';
import { byId, html, render } from './dom.js';
import { formatColumn, formatCount, formatFigure, formatRate, plural, quoteName } from './format.js';
import { drawGraph } from './graph.js';
import { showKept } from './kept.js';
import { Rates } from './rates.js';
import { linkTo } from './route.js';
import { empty, hint } from './widgets.js';

const MAX_NODES = 300;
const NODE_WIDTH = 158;
const STAGE_WIDTHS = { least: 240, most: 520 };

const idOf = (name) => name.toLowerCase();
const columnsIn = (item) => Object.keys({ ...item.units, ...item.kinds })
  .map((column) => formatColumn(column, [unitOf(item, column), kindOf(item, column)].filter(Boolean).join(', ')));

// Built-in streams and sinks are known only from the queries that name them.
function implied(names, kind, inputsOf) {
  return [...new Set(names)].map((name) =>
    ({ id: kind === 'sink' ? `sink ${name}` : idOf(name), inputs: inputsOf(name), kind, title: name, lines: [kind] }));
}

function catalogNodes({ streams, queries, tables, models }, chosen, rate) {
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
    ...models.map((model) => node('model', model, model.source ? [model.source] : [],
      [`model of ${model.target}`, plural(model.fits, 'fit')])),
    ...queries.map((query) => ({
      ...flowing('query', query, query.reads, `query · ${plural(query.emitted, 'row')}`),
      link: linkTo('flow', query.name),
      chosen: query.name === chosen,
    })),
  ];
  const builtIn = queries.flatMap((query) => query.reads).filter((name) => idOf(name).startsWith('sys.'));
  const writers = (sink) => queries.filter((query) => query.sinks.includes(sink)).map((query) => idOf(query.name));
  return [
    ...declared,
    ...implied(builtIn, 'stream', () => []),
    ...implied(queries.flatMap((query) => query.sinks), 'sink', writers),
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
        : drawGraph(nodes.slice(0, MAX_NODES), 'Streams and queries', NODE_WIDTH),
      nodes.length > MAX_NODES && hint(`The first ${MAX_NODES} of ${formatCount(nodes.length)}.`));
  }

  #drawStages(query, plan) {
    const key = (stage) => `${query} ${stage.id}`;
    const rate = this.#stageRates.measure(new Map(plan.rows.map((stage) => [key(stage), stage.rows_out])));
    const nodes = stageNodes(plan.rows, (stage) => rate(key(stage)));
    const branches = plan.rows.some((stage) => stage.inputs.length > 1) ? 2 : 1;
    const room = byId('stages').clientWidth / branches - 12;
    const width = Math.min(STAGE_WIDTHS.most, Math.max(STAGE_WIDTHS.least, room));
    render(byId('stages'),
      nodes.length === 0 ? empty('It passes its rows on as they are.') : drawGraph(nodes, 'Stages', width));
    render(byId('statement'), html('pre', {}, plan.statement));
  }
}
