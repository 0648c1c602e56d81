// The rows of one plot, in time order and with their revisions applied. It holds twice its limit at most.

// Each is a multiple of the one before, so rows that were thinned once can be thinned further. After these it doubles.
const WIDTHS_MS = [1, 10, 50, 250, 1000, 5000, 15_000, 30_000, 60_000];
// The lowest, the highest, and one of each of two marks.
const MOST_PER_STRETCH = 4;

export function widthOver(least) {
  let width = WIDTHS_MS.find((each) => each >= least) ?? WIDTHS_MS.at(-1);
  while (width < least) width *= 2;
  return width;
}

function standingOut(entries, column) {
  const valued = entries.filter(({ row }) => typeof row[column] === 'number');
  if (valued.length === 0) return entries.slice(0, 1);
  const most = (sign) => valued.reduce((a, b) => (sign * b.row[column] > sign * a.row[column] ? b : a));
  const isRepaired = ({ row }) => row[`${column}_repaired`] === true;
  const isDoubted = (entry) => !isRepaired(entry) && entry.row[`${column}_cause`] != null;
  const chosen = new Set([most(-1), most(1), valued.find(isRepaired), valued.find(isDoubted)]);
  return entries.filter((entry) => chosen.has(entry));
}

function thin(entries, width, column) {
  const stretches = new Map();
  for (const entry of entries) {
    const number = Math.floor(entry.time / width);
    if (!stretches.has(number)) stretches.set(number, []);
    stretches.get(number).push(entry);
  }
  return [...stretches.values()].flatMap((stretch) => standingOut(stretch, column));
}

// With no `spanMs` it keeps the newest `limit` rows. With one it keeps that span, and thins it by the values of
// `column` once there are more than `limit`. Rows that may be revised must be of one sensor.
export class PlottedRows {
  // The length of the stretches that it is thinned in, or 0.
  thinnedMs = 0;
  #entries = new Map();
  #count = 0;
  #options;

  constructor({ limit, timeColumn, spanMs, column, hasRevisions }) {
    this.#options = { limit, timeColumn, spanMs, column, hasRevisions };
  }

  get rows() {
    return this.#settle().map(({ row }) => row);
  }

  add(row) {
    const { limit, timeColumn, hasRevisions } = this.#options;
    const stamp = row[timeColumn];
    const isRevision = hasRevisions && row.revision > 0;
    // Two first rows may share their time.
    const id = !isRevision && this.#entries.has(stamp) ? this.#count++ : stamp;
    if (isRevision && row.withdrawn) this.#entries.delete(id);
    else this.#entries.set(id, { id, time: Date.parse(stamp), row });
    if (this.#entries.size >= 2 * limit) this.#settle();
  }

  #settle() {
    const { limit, spanMs, column } = this.#options;
    let entries = [...this.#entries.values()].sort((a, b) => a.time - b.time);
    if (spanMs && entries.length > 0) {
      const end = entries.at(-1).time;
      entries = entries.filter(({ time }) => time >= end - spanMs);
      if (entries.length > limit || this.thinnedMs > 0) {
        const stretches = limit / MOST_PER_STRETCH - 1;
        this.thinnedMs = Math.max(this.thinnedMs, widthOver((end - entries[0].time) / stretches));
        entries = thin(entries, this.thinnedMs, column);
      }
    }
    entries = entries.slice(-limit);
    this.#entries = new Map(entries.map((entry) => [entry.id, entry]));
    return entries;
  }
}
