// Follows a stream or a query as server-sent events. EventSource would do, but it cannot send a token.

import { authorization } from './api.js';

const RETRY_MS = 1000;
const MAX_EVENT_CHARACTERS = 1 << 20;
// Long enough to bring all that the daemon has kept, whatever the stream's period.
export const ALL_KEPT = '3650d';

async function readEvents(body, onData) {
  const reader = body.pipeThrough(new TextDecoderStream()).getReader();
  let rest = '';
  for (let piece = await reader.read(); !piece.done; piece = await reader.read()) {
    const lines = (rest + piece.value).split('\n');
    rest = lines.pop();
    for (const line of lines) if (line.startsWith('data:')) onData(JSON.parse(line.slice('data:'.length)));
    if (rest.length > MAX_EVENT_CHARACTERS) return reader.cancel();
  }
}

// The last rows to come.
class LatestRows {
  #rows = [];
  #limit;

  constructor(limit) {
    this.#limit = limit;
  }

  get rows() {
    return this.#rows.slice(-this.#limit);
  }

  add(row) {
    this.#rows.push(row);
    // In batches, so that a row costs constant time.
    if (this.#rows.length >= 2 * this.#limit) this.#rows = this.rows;
  }
}

// Puts the rows that `keep` accepts in a store, by default of the last `limit`, and reconnects until it is closed.
// `parameters` go to the daemon.
export class Tail {
  missed = 0;
  store;
  #stop = new AbortController();
  #options;

  constructor(name, { limit, makeStore = () => new LatestRows(limit), parameters, keep = () => true, onChange }) {
    this.#options = { makeStore, keep, onChange };
    this.store = makeStore();
    const query = Object.entries({ since: ALL_KEPT, quality: 'none', ...parameters })
      .map((pair) => pair.map(encodeURIComponent).join('='));
    this.#follow(`/tail/${encodeURIComponent(name)}?${query.join('&')}`);
  }

  get rows() {
    return this.store.rows;
  }

  close() {
    this.#stop.abort();
  }

  async #follow(address) {
    const { signal } = this.#stop;
    while (!signal.aborted) {
      try {
        const response = await fetch(address, { headers: authorization(), signal, cache: 'no-store' });
        if (response.ok) {
          // The kept rows come again.
          this.store = this.#options.makeStore();
          this.missed = 0;
          await readEvents(response.body, (row) => signal.aborted || this.#add(row));
        }
      } catch {
        // The page's polling reports a lost daemon, once for all tails.
      }
      await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
    }
  }

  #add(row) {
    const { keep, onChange } = this.#options;
    if ('_gap' in row) this.missed += row._gap;
    else if (keep(row)) this.store.add(row);
    onChange();
  }
}
