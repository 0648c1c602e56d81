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
import { linkTo } from './route.js';

export class LiveView {
  #comparison = new Comparison();
  #history = new TuningHistory();
  #requirements;
  #front;

  constructor(refreshNow) {
    this.#requirements = new Requirements(refreshNow);
    this.#front = new Front(refreshNow);
    byId('live-query').onchange = (event) => location.assign(linkTo('live', event.target.value));
  }

  async refresh(catalog, query) {
    byId('live-empty').hidden = Boolean(query);
    byId('live-content').hidden = !query;
    if (!query) return this.leave();

    const stream = rootStream(catalog, query);
    const name = quoteName(query);
    const [plan, streamPlan, quality, front, calibration] = await run(
      `EXPLAIN ${name}; EXPLAIN ${quoteName(stream)};
       SHOW QUALITY ${name}; SHOW FRONT ${name}; SHOW CALIBRATION ${name};`);
    setOptions(byId('live-query'), catalog.queries.map((each) => each.name));
    if (byId('live-query').value !== query) byId('live-query').value = query;
    this.#comparison.show({ ...plan, name: query, shown: findNamed(catalog.queries, query) },
      { ...streamPlan, name: stream, shown: findNamed(catalog.streams, stream) });
    this.#requirements.show(query, quality);
    this.#front.show(query, quality, front.rows);
    this.#history.show(query);
    showCalibration(calibration);
  }

  leave() {
    this.#comparison.close();
    this.#history.close();
  }
}
