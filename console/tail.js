// Follows streams and queries as server-sent events. EventSource would do, but it cannot send a token.
//
// A browser allows six connections to a host for all its windows together, so all tails of a page share one.

import { authorization, onStall } from './api.js';
import { searchOf } from './route.js';

const RETRY_MS = 1000;
const MAX_EVENT_CHARACTERS = 1 << 23;
// Long enough to bring all that the daemon has kept, whatever the stream's period.
export const ALL_KEPT = '3660d';

// By the name of their events.
const tails = new Map();
let connection = new AbortController();
let isDue = false;

async function readEvents(body, onEvent) {
  const reader = body.pipeThrough(new TextDecoderStream()).getReader();
  let rest = '';
  for (let piece = await reader.read(); !piece.done; piece = await reader.read()) {
    const events = (rest + piece.value).split('\n\n');
    rest = events.pop();
    for (const event of events) {
      const [, name, data] = event.match(/^event: (\w+)\ndata: (.*)$/s) ?? [];
      if (name) onEvent(name, JSON.parse(data));
    }
    if (rest.length > MAX_EVENT_CHARACTERS) return reader.cancel();
  }
}

async function follow(signal) {
  const address = `/tails${searchOf(Object.fromEntries([...tails].map(([event, tail]) => [event, tail.path])))}`;
  while (!signal.aborted) {
    try {
      const response = await fetch(address, { headers: authorization(), signal, cache: 'no-store' });
      const refusal = response.ok ? '' : (await response.json()).error.message;
      for (const tail of tails.values()) tail.restart(refusal);
      if (response.ok) await readEvents(response.body, (event, row) => signal.aborted || tails.get(event).take(row));
    } catch {
      // The page's polling reports a lost daemon.
    }
    await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
  }
}

// Changes that are made together bring one new request.
function reconnect() {
  connection.abort();
  if (isDue) return;
  isDue = true;
  queueMicrotask(() => {
    isDue = false;
    connection = new AbortController();
    if (tails.size > 0) follow(connection.signal);
  });
}

// Six windows would hold all six connections, so each gives up its own while a request of its waits.
// They come back at different times, which leaves room for a page that is loading.
onStall((answered) => {
  if (connection.signal.aborted || ![...tails.values()].every((tail) => tail.isLive)) return;
  connection.abort();
  const given = connection;
  answered.then(() => setTimeout(() => connection === given && reconnect(), 2 * RETRY_MS * Math.random()));
});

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

// Puts the rows that `keep` accepts in a store, by default of the last `limit`, until it is closed. `event` is its
// name on the connection, and `parameters` go to the daemon.
export class Tail {
  path;
  store;
  // The kept rows have all come.
  isLive = false;
  missed = 0;
  thinned = 0;
  refusal = '';
  #filling;
  #options;

  constructor(event, name, { limit, makeStore = () => new LatestRows(limit), parameters, keep, onChange }) {
    this.#options = { event, makeStore, keep, onChange };
    this.store = makeStore();
    this.path = `/tail/${encodeURIComponent(name)}${searchOf({ since: ALL_KEPT, quality: 'none', ...parameters })}`;
    tails.set(event, this);
    reconnect();
  }

  get rows() {
    return this.store.rows;
  }

  close() {
    if (tails.get(this.#options.event) === this && tails.delete(this.#options.event)) reconnect();
  }

  reread() {
    reconnect();
  }

  // The kept rows come again. The old ones stay in sight until then.
  restart(refusal) {
    this.refusal = refusal;
    if (refusal) return this.#options.onChange();
    this.#filling = this.#options.makeStore();
    if (this.rows.length === 0) this.store = this.#filling;
    this.isLive = false;
    this.missed = 0;
  }

  take(row) {
    const { keep, onChange } = this.#options;
    if (typeof row._live === 'object' && row._live !== null) {
      this.store = this.#filling;
      this.isLive = true;
      this.thinned = row._live.thinned;
    } else if ('_gap' in row) {
      this.missed += row._gap;
    } else if (!keep || keep(row)) {
      this.#filling.add(row);
    }
    onChange();
  }
}
