// Numbers and times as text.

export const DAY_MS = 86_400_000;

export const whole = (number) => number.toLocaleString('en', { maximumFractionDigits: 0 });

export const counted = (number, noun, plural = `${noun}s`) => `${whole(number)} ${number === 1 ? noun : plural}`;

// Only all is 100%, and only nothing is 0%.
export function percent(share) {
  if (share === null) return '–';
  if (share === 0 || share === 1) return `${100 * share}%`;
  if (share < 0.0005) return '<0.1%';
  return `${Math.min(99.9, 100 * share).toFixed(1)}%`;
}

export function lengthText(milliseconds) {
  const units = [['d', DAY_MS], ['h', 3_600_000], ['min', 60_000], ['s', 1000]];
  const [name, size] = units.find((unit) => milliseconds >= unit[1]) ?? ['ms', 1];
  const number = milliseconds / size;
  return `${number >= 100 ? whole(number) : Number(number.toPrecision(3))} ${name}`;
}

export const countsText = (counts) =>
  Object.entries(counts).sort((a, b) => b[1] - a[1]).map(([name, count]) => `${whole(count)} ${name}`).join(', ');

export const offsetAt = (section, time) =>
  (section.offsets.findLast(([from]) => from <= time) ?? section.offsets[0])[1];

// Such as 2024-03-01 10:05:00.000, on the clocks of the section's zone.
export const clockText = (section, time) =>
  new Date(Math.round(time + offsetAt(section, time))).toISOString().slice(0, -1).replace('T', ' ');

export const timeText = (section, time) => clockText(section, time).replace(/(:00)?\.000$/, '');

export const dayText = (number) => new Date(number * DAY_MS).toISOString().slice(0, 10);
