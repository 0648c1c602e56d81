// The card of one series: its figures, its plot, its days and its gaps.
import { chart } from './chart.js';
import { folded, html, svg, table } from './dom.js';
import { DAY_MS, counted, countsText, dayText, lengthText, offsetAt, percent, timeText, whole } from './format.js';

export function seriesName(section, series) {
  const sensor = series.key.map((part) => part || '–').join(', ');
  return `${sensor}${sensor && ' · '}${section.columns[series.column].name}`;
}

export function gradeOf(share) {
  if (share === null) return 'unknown';
  return [[0.95, 'good'], [0.5, 'fair'], [Number.MIN_VALUE, 'poor'], [0, 'none']].find(([least]) => share >= least)[1];
}

// The share of a day that lies between the run's first and last rows.
function coveredShare(section, day) {
  const [from, to] = [section.from, section.to].map((time) => (time + offsetAt(section, time)) / DAY_MS - day);
  return Math.max(0.001, Math.min(1, to) - Math.max(0, from));
}

// A bar for each day from `first` to the last. Days that are alike share one. A day at either end of the run is not
// coloured as poor for the hours that lie outside it.
export function dayBars(section, { planned, detail: { days } }, first = days.first) {
  const runs = [];
  days.completeness.forEach((share, i) => {
    const grade = gradeOf(share && planned ? share / coveredShare(section, days.first + i) : share);
    if (runs.at(-1)?.share === share && runs.at(-1).grade === grade) runs.at(-1).length++;
    else runs.push({ share, grade, start: days.first + i, length: 1 });
  });
  const count = days.first + days.completeness.length - first;
  return svg('svg', { class: 'days', viewBox: `${first} 0 ${count} 1`, preserveAspectRatio: 'none' },
    runs.map(({ share, grade, start, length }) => svg('g', { class: grade },
      svg('title', {}, `${dayText(start)}${length > 1 ? ` to ${dayText(start + length - 1)}` : ''}: ${percent(share)}`),
      svg('rect', { class: 'day', x: start, width: length, height: 1 }),
      share > 0 && svg('rect', { x: start, y: 1 - share, width: length, height: share }))));
}

export const gapsText = ({ gap_count: count, gap_s: seconds }) =>
  (count > 0 ? `${counted(count, 'gap')}, ${lengthText(1000 * seconds)}` : '');

// What became of its values, beside their causes.
export const fatesText = ({ repaired, blanked, rejected, fail, suspect }) => countsText(Object.fromEntries(
  Object.entries({ repaired, blanked, rejected, 'flagged fail': fail, 'flagged suspect': suspect })
    .filter(([, n]) => n)));

function plotTitles(section, { name, unit, raw }) {
  const named = (text, its) => (its ? `${text} (${its})` : text);
  const whose = raw?.merged ? ', of all its sensors' : '';
  const band = `with its ${Number((100 * section.level).toPrecision(6))}% error band`;
  return {
    raw: raw?.traceable && `Raw: ${named(`${raw.stream}.${raw.name}`, raw.unit)}${whose}`,
    cleaned: `${section.kind === 'query' ? 'Cleaned' : 'Raw'}: ${named(name, unit)}, ${band}`,
  };
}

function dayPart(section, series) {
  const { days } = series.detail;
  const rows = () => days.completeness.map((share, i) => [dayText(days.first + i), percent(share)]);
  const isCut = dayText(days.first) > timeText(section, series.first).slice(0, 10);
  return html('div', { class: 'by-day' },
    html('h4', {}, `Completeness by day, in ${section.zone}`,
      !series.planned && '. There is no period, so it follows the spacing of the readings',
      isCut && '. Earlier days are left out'),
    dayBars(section, series),
    html('div', { class: 'ends' }, [0, days.completeness.length - 1].map((i) =>
      html('span', {}, dayText(days.first + i)))),
    folded('Days', () => table('day-list', ['Day', '#Completeness'], rows())));
}

function gapPart(section, series) {
  const { gaps } = series.detail;
  const rows = () => gaps.map(({ from, to, readings }) =>
    [timeText(section, from), timeText(section, to), lengthText(to - from), whole(readings)]);
  return gaps.length > 0 && folded(gaps.length < series.gap_count ? `The ${gaps.length} longest gaps` : 'Gaps',
    () => table('gap-list', ['From', 'To', '#Length', '#Readings missing'], rows()));
}

export function seriesCard(section, series) {
  const column = section.columns[series.column];
  const causes = countsText(series.causes);
  const figures = [`${percent(series.completeness)} complete`, counted(series.values, 'value'), fatesText(series),
    causes && `causes: ${causes}`, gapsText(series), series.silent && 'silent at the end'];
  return html('article', { class: series.trouble ? 'trouble' : '' },
    html('h3', {}, seriesName(section, series)),
    html('p', { class: 'figures' }, figures.filter(Boolean).join(' · ')),
    column.raw?.traceable === false && html('p', { class: 'note' },
      `The query has keys of its own, so the raw readings are under the stream ${column.raw.stream}.`),
    chart(section, series.detail, plotTitles(section, column)), dayPart(section, series), gapPart(section, series));
}
