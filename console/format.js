// Numbers, times and names as people, and the query language, read them.

const NOTHING = '–';
const figures = new Intl.NumberFormat('en', { maximumSignificantDigits: 3 });
const readings = new Intl.NumberFormat('en', { maximumSignificantDigits: 5 });
const compact = new Intl.NumberFormat('en', { notation: 'compact', maximumSignificantDigits: 3 });

export const formatFigure = (value) => (value == null ? NOTHING : figures.format(value));
export const formatReading = (value) => (value == null ? NOTHING : readings.format(value));
export const formatCount = (value) => value.toLocaleString('en');
export const formatShare = (value) => (value == null ? NOTHING : `${Math.round(value * 100)}%`);
export const formatRate = (value) => `${value == null ? NOTHING : compact.format(Math.round(value * 10) / 10)}/s`;
export const withUnit = (text, unit) => (unit && text !== NOTHING ? `${text} ${unit}` : text);
export const formatColumn = (name, unit) => (unit ? `${name} (${unit})` : name);
export const plural = (count, noun) => `${formatCount(count)} ${noun}${count === 1 ? '' : 's'}`;
export const shorten = (text, length) => (text.length > length ? `${text.slice(0, length - 1)}…` : text);

export function formatBytes(bytes) {
  const power = [3, 2, 1].find((each) => bytes >= 1024 ** each) ?? 0;
  return `${formatFigure(bytes / 1024 ** power)} ${['B', 'KB', 'MB', 'GB'][power]}`;
}

export function formatDuration(milliseconds) {
  const [unit, length] = [['min', 60_000], ['s', 1000]].find(([, each]) => milliseconds >= each) ?? ['ms', 1];
  return `${formatCount(milliseconds / length)} ${unit}`;
}

// In UTC, like the daemon. The date is left out only if it is today's, since a replay's is not.
export function formatTime(milliseconds) {
  if (!Number.isFinite(milliseconds)) return NOTHING;
  const [date, clock] = new Date(milliseconds).toISOString().slice(0, 19).split('T');
  return new Date().toISOString().startsWith(date) ? clock : `${date} ${clock}`;
}

// A term is a measure, with or without its column: `confidence(temp)`, `work`.
export function formatTerm(term, value) {
  if (value == null) return NOTHING;
  const [measure] = term.split('(');
  if (measure === 'completeness') return formatShare(value);
  if (measure === 'timeliness' || measure === 'granularity') return `${formatFigure(value)}s`;
  if (['volume', 'work', 'rows', 'bytes'].includes(measure)) return `${formatFigure(value)}/s`;
  return formatFigure(value);
}

// No word is reserved, but an expression would read these as something other than a column.
const AMBIGUOUS = /^(true|false|null|not|case|none|all|using|by|over|from)$/i;

export const quoteName = (name) =>
  (/^[A-Za-z_]\w*$/.test(name) && !AMBIGUOUS.test(name) ? name : `"${name.replaceAll('"', '""')}"`);
