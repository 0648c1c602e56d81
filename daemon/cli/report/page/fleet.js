// The sensors of one query or stream: its line of the summary, its table and its cards.
import { html, paged, table } from './dom.js';
import { counted, countsText, percent, timeText, whole } from './format.js';
import { dayBars, fatesText, gapsText, gradeOf, seriesCard, seriesName } from './series.js';

const MOST_IN_SUMMARY = 10;

const sectionTitle = ({ kind, name }) => `${kind === 'query' ? 'Query' : 'Stream'} ${name}`;

function seriesTable(section, listed, reveal) {
  const firstDay = Math.min(...section.series.filter(({ detail }) => detail).map(({ detail }) => detail.days.first));
  const name = (series) => seriesName(section, series);
  const heading = [...section.keys, 'column'].join(', ');
  return table('series', [heading, '#Complete', 'By day', '#Values', 'Treated', 'Causes', 'Gaps'],
    listed.map((series) => [
      series.detail ? html('button', { type: 'button', class: 'link', onclick: () => reveal(series) }, name(series))
        : name(series),
      html('span', { class: gradeOf(series.completeness) }, percent(series.completeness)),
      series.detail && dayBars(section, series, firstDay), whole(series.values), fatesText(series),
      countsText(series.causes), [gapsText(series), series.silent && '; silent at the end']]));
}

function leftOut(section) {
  const { series, series_count: all, values_left_out: uncounted, rows, rows_taken: taken } = section;
  const plotted = series.filter(({ detail }) => detail).length;
  const listed = series.length < all ? `, and the worst ${whole(series.length)} are listed` : '';
  return [
    plotted < all && `Of ${whole(all)} series, the worst ${whole(plotted)} have plots and days${listed}.`,
    uncounted > 0 && `${counted(uncounted, 'value')} of further series are in none of these figures.`,
    taken > rows && `These figures include ${counted(taken - rows, 'row')} that a cap kept out of the output.`,
  ].map((text) => text && html('p', { class: 'note left-out' }, text));
}

function summaryOf(section, reveal) {
  const { sensors, in_trouble: troubled, series } = section;
  if (series.length === 0) {
    return html('div', { class: 'verdict' },
      html('h3', {}, `${sectionTitle(section)}: ${counted(section.rows, 'row')}, with no measurements`));
  }
  const verdict = `${troubled > 0 ? whole(troubled) : 'none'} of ${counted(sensors, 'sensor')} in trouble`;
  const period = `${timeText(section, section.from)} to ${timeText(section, section.to)} (${section.zone})`;
  const figures = [counted(section.rows, 'row'), counted(section.values, 'value'),
    `${percent(section.completeness)} complete`, counted(section.gap_count, 'gap'), period];
  const worst = series.filter(({ trouble }) => trouble);
  return html('div', { class: 'verdict' },
    html('h3', { class: troubled > 0 ? 'poor' : 'good' }, `${sectionTitle(section)}: ${verdict}`),
    html('p', { class: 'figures' }, figures.join(' · ')),
    worst.length > 0 && seriesTable(section, worst.slice(0, MOST_IN_SUMMARY), reveal),
    worst.length > MOST_IN_SUMMARY && html('p', { class: 'note' },
      `These are the worst ${MOST_IN_SUMMARY}. The others are listed below.`));
}

export function fleet(section) {
  const [list, cards, body] = [html('div', {}), html('div', {}), html('div', {})];
  const drawn = new Map();
  function cardOf(series) {
    if (!drawn.has(series)) drawn.set(series, seriesCard(section, series));
    return drawn.get(series);
  }
  function reveal(series) {
    if (!cardOf(series).isConnected) cards.prepend(cardOf(series));
    cardOf(series).scrollIntoView();
  }
  function show(words) {
    const wanted = words.toLowerCase().split(/\s+/);
    const found = section.series.filter((series) =>
      wanted.every((word) => seriesName(section, series).toLowerCase().includes(word)));
    cards.replaceChildren();
    const showList = (shown) => list.replaceChildren(seriesTable(section, shown, reveal));
    body.replaceChildren(list, paged(found, 100, 'series', showList),
      cards, paged(found.filter(({ detail }) => detail), 20, 'plots', (shown) => cards.append(...shown.map(cardOf))));
  }
  show('');
  const search = html('input', { type: 'search', placeholder: 'Find a sensor or a column',
    'aria-label': 'Find a sensor or a column', oninput: () => show(search.value) });
  return {
    summary: [summaryOf(section, reveal), leftOut(section)],
    sensors: section.series.length > 0
      && html('section', { class: 'fleet' }, html('h2', {}, sectionTitle(section)), search, body),
  };
}
