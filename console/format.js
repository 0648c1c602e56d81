// Numbers, times and names as people, and the query language, read them.

const NOTHING = '–';
const compact = new Intl.NumberFormat('en', { notation: 'compact', maximumSignificantDigits: 3 });
const formats = new Map();

const magnitude = (value) => Math.floor(Math.log10(Math.abs(value)));

// To so many significant digits, but never with a zero in place of a digit before the point.
export function formatDigits(value, digits) {
  if (value == null) return NOTHING;
  if (value === 0) return '0';
  const notation = magnitude(value) < -7 || magnitude(value) >= 16 ? 'scientific' : 'standard';
  const maximumSignificantDigits = Math.min(16, Math.max(digits, notation === 'standard' ? magnitude(value) + 1 : 1));
  const key = `${notation} ${maximumSignificantDigits}`;
  if (!formats.has(key)) formats.set(key, new Intl.NumberFormat('en', { notation, maximumSignificantDigits }));
  return formats.get(key).format(value);
}

export const formatFigure = (value) => formatDigits(value, 3);

// Down to the second digit of its error bar.
export const formatReading = (value, error) =>
  formatDigits(value, error > 0 ? Math.max(3, magnitude(value) - magnitude(error) + 2) : 10);

// Only the whole is 100%, and only nothing is 0%.
export function formatShare(value) {
  if (value == null) return NOTHING;
  const percent = Math.round(value * 100);
  return `${value > 0.0001 && value < 0.9999 ? Math.min(99, Math.max(1, percent)) : percent}%`;
}

export const formatCount = (value) => value.toLocaleString('en');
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

export const toStamp = (milliseconds) => new Date(milliseconds).toISOString().replace('.000Z', 'Z');

// With its date, as `parseTime` reads it back.
export const formatMoment = (milliseconds, isExact) =>
  toStamp(milliseconds).slice(0, isExact ? -1 : 19).replace('T', ' ');

// A date, perhaps with a time, in UTC unless it has an offset. NaN for anything else.
export function parseTime(text) {
  const [, date, clock = '00:00', offset = 'Z'] =
    text?.trim().match(/^(\d{4}-\d\d-\d\d)(?:[T ]+(\d\d:\d\d(?::\d\d(?:\.\d+)?)?))? *(Z|[+-]\d\d:\d\d)?$/i) ?? [];
  // The browser would read 30 February as a day in March.
  return new Date(date).toJSON()?.startsWith(date) ? Date.parse(`${date}T${clock}${offset}`) : NaN;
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

export const quoteText = (text) => `'${text.replaceAll("'", "''")}'`;

export const quoteName = (name) =>
  (/^[A-Za-z_]\w*$/.test(name) && !AMBIGUOUS.test(name) ? name : `"${name.replaceAll('"', '""')}"`);
