// Chooses the plot's sensor, among those that the query has lately had rows for and those that a search finds.

import { findSensors } from './api.js';
import { formOf, keysOf, sameName } from './catalog.js';
import { byId, setOptions } from './dom.js';
import { formatCount } from './format.js';
import { changeRoute, currentRoute } from './route.js';
import { recentSince } from './spans.js';
import { Tail } from './tail.js';
import { throttle } from './throttle.js';

const MAX_HEARD = 1000;
const MAX_FOUND = 100;
// With no more than these, the list needs no search.
const FEW = 12;

const inOrder = new Intl.Collator('en', { numeric: true }).compare;

export class SensorPicker {
  #query = null;
  #stream = null;
  #keys = [];
  #heard = null;
  #found = { rows: [], matching: 0 };
  #asked = null;
  #isAsking = false;
  #first = null;
  #onChange;

  constructor(onChange) {
    this.#onChange = throttle(onChange, 30);
    byId('live-search').oninput = () => this.#search().then(() => this.#offer());
    byId('live-search').onkeydown = async ({ key }) => {
      if (key !== 'Enter') return;
      const [best] = [...this.#foundKeys(await this.#find(1)), ...this.#heardMatches()];
      if (best) this.#choose(this.#idOf(best));
    };
    byId('live-sensor').onchange = ({ target }) => this.#choose(target.value);
  }

  // The keys of the chosen sensor, or null while there is none.
  get chosen() {
    const named = currentRoute().keys;
    if (this.#covers(named)) return this.#keysOf(this.#idOf(named));
    if (!this.#heard?.isLive) return this.#first;
    const [heard] = this.#heard.rows;
    if (heard) this.#first ??= this.#keysOf(this.#idOf(heard));
    // A query whose first window is still open has raw readings to show.
    const [found] = this.#foundKeys();
    return this.#first ?? (found ? this.#keysOf(this.#idOf(found)) : null);
  }

  // As for `Comparison.show`.
  show(query, stream) {
    if (query.statement !== this.#query?.statement) {
      this.close();
      this.#first = this.#asked = null;
      this.#found = { rows: [], matching: 0 };
    }
    this.#query = query;
    this.#stream = stream;
    this.#keys = keysOf(query);
    const since = recentSince(query.shown, stream.shown?.clock);
    this.#heard ??= new Tail('heard', query.name,
      { limit: MAX_HEARD, parameters: { since, distinct: MAX_HEARD, ...formOf(query) }, onChange: this.#onChange });
    this.#search().then((isNews) => isNews && this.#onChange());
    this.#offer();
  }

  close() {
    this.#heard?.close();
    this.#heard = null;
  }

  #covers(keys) {
    return this.#keys.every((key) => Object.hasOwn(keys, key));
  }

  #idOf(row) {
    return JSON.stringify(this.#keys.map((key) => row[key] ?? ''));
  }

  #keysOf(id) {
    return Object.fromEntries(JSON.parse(id).map((value, place) => [this.#keys[place], value]));
  }

  #choose(id) {
    changeRoute({ query: this.#query.name, keys: this.#keysOf(id) });
  }

  // The page's polling reports a failure.
  #find(limit) {
    return findSensors({ stream: this.#stream.name, search: byId('live-search').value, order: 'name', limit })
      .catch(() => ({ rows: [], matching: 0, hasFailed: true }));
  }

  // One request at a time, and only when the words or the number of sensors have changed.
  async #search() {
    const question = JSON.stringify([this.#stream.name, byId('live-search').value, this.#stream.shown?.sensors]);
    if (this.#isAsking || question === this.#asked) return false;
    this.#isAsking = true;
    this.#found = await this.#find(MAX_FOUND);
    this.#isAsking = false;
    if (this.#found.hasFailed) return false;
    this.#asked = question;
    await this.#search();
    return true;
  }

  // A query may have keys that its stream lacks.
  #foundKeys({ rows } = this.#found) {
    return rows.map((row) => row.keys).filter((keys) => this.#covers(keys));
  }

  #heardMatches() {
    const words = byId('live-search').value.toLowerCase().split(' ');
    return (this.#heard?.rows ?? []).filter((row) =>
      words.every((word) => this.#keys.map((key) => row[key]).join().toLowerCase().includes(word)));
  }

  #offer() {
    const { name, shown, rows: stages } = this.#query;
    // Such a query has all the sensors of its stream, also those that have long been silent.
    const hasAll = sameName(shown?.source ?? name, this.#stream.name) && !stages.some(({ stage }) => stage === 'where');
    const isSearching = byId('live-search').value.trim() !== '';
    const found = hasAll || isSearching ? this.#foundKeys() : [];
    const { chosen } = this;
    const offered = [...this.#heardMatches(), ...found, ...(chosen ? [chosen] : [])];
    const label = (id) => JSON.parse(id).map((value) => value || "''").join(', ') || 'all';
    const ids = new Set(offered.map((row) => this.#idOf(row)));
    setOptions(byId('live-sensor'), [...ids].map((id) => [id, label(id)]).sort((a, b) => inOrder(a[1], b[1])));
    if (chosen && byId('live-sensor').value !== this.#idOf(chosen)) byId('live-sensor').value = this.#idOf(chosen);

    const sensors = this.#stream.shown?.sensors ?? 0;
    byId('live-find').hidden = !isSearching && Math.max(sensors, ids.size) <= FEW;
    byId('live-found').textContent = isSearching
      ? `${formatCount(this.#found.matching)} of ${formatCount(sensors)} match` : `Find among ${formatCount(sensors)}`;
  }
}
