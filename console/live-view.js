// One query: its plot, its requirements, its front, its swaps and its calibration.

import { run } from './api.js';
import { showCalibration } from './calibration.js';
import { findNamed, rootStream } from './catalog.js';
import { Comparison } from './comparison.js';
import { byId, setOptions } from './dom.js';
import { quoteName } from './format.js';
import { Front } from './front.js';
import { TuningHistory } from './history.js';
import { Requirements } from './requirements.js';
import { changeRoute, currentRoute } from './route.js';

export class LiveView {
  #comparison = new Comparison();
  #history = new TuningHistory();
  #requirements;
  #front;

  constructor(refreshNow) {
    this.#requirements = new Requirements(refreshNow);
    this.#front = new Front(refreshNow);
    byId('live-query').onchange = ({ target }) => changeRoute({ query: target.value, column: null, raw: null });
  }

  // The address may name a stream, which is then plotted alone.
  async refresh(catalog, chosenQuery) {
    const named = currentRoute().query;
    const ownStream = findNamed(catalog.streams, named);
    const name = ownStream?.name ?? chosenQuery;
    byId('live-empty').hidden = Boolean(name);
    byId('live-content').hidden = !name;
    if (!name) return this.leave();

    const stream = rootStream(catalog, name);
    const asks = ['EXPLAIN', ...(ownStream ? [] : ['SHOW QUALITY', 'SHOW FRONT', 'SHOW CALIBRATION'])];
    const [streamPlan, plan, quality, front, calibration] =
      await run(`EXPLAIN ${quoteName(stream)}; ${asks.map((ask) => `${ask} ${quoteName(name)};`).join(' ')}`);
    if (named !== currentRoute().query) return;
    setOptions(byId('live-query'), [...catalog.queries.map((query) => query.name),
      ...catalog.streams.map((each) => [each.name, `${each.name} (stream)`])]);
    if (byId('live-query').value !== name) byId('live-query').value = name;
    for (const card of document.querySelectorAll('.of-query')) card.hidden = Boolean(ownStream);
    if (ownStream) {
      this.#history.close();
    } else {
      this.#requirements.show(name, quality);
      this.#front.show(name, quality, front.rows);
      this.#history.show(name);
      showCalibration(calibration);
    }
    const granularityMs = 1000 * (quality?.measures.find(({ measure }) => measure === 'granularity')?.value ?? 0);
    await this.#comparison.show({ ...plan, name, granularityMs, shown: ownStream ?? findNamed(catalog.queries, name) },
      { ...streamPlan, name: stream, shown: findNamed(catalog.streams, stream) });
  }

  leave() {
    this.#comparison.close();
    this.#history.close();
  }
}
