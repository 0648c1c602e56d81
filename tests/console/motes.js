// Simulated sensors: the same readings in every run, dated long ago.

const START = Date.parse('2024-03-01T10:00:00Z') / 1000;

export const CREATE_MOTES =
  'CREATE STREAM motes (ts TIME, mote KEY, temp REAL ACCURACY 0.3, humidity REAL) EVERY 1s REPLAY;';

export class Motes {
  #names;
  #second = 0;
  #seed = 1;

  constructor(names = ['1', '2']) {
    this.#names = names;
  }

  // The next so many seconds. Humidity follows the true temperature, which has noise and, if asked, spikes.
  next(seconds, { spikes = false } = {}) {
    return Array.from({ length: seconds }, () => this.#second++).flatMap((second) => this.#names.map((mote) => {
      const truth = 21 + 2 * Math.sin(second / 60);
      const spike = spikes && second % 37 === 20 ? (second % 2 ? 5 : -4) : 0;
      const humidity = 100 - 2.5 * truth + this.#noise(0.1);
      return { ts: START + second, mote, temp: truth + this.#noise(0.25) + spike, humidity };
    }));
  }

  #uniform() {
    this.#seed = (this.#seed * 48271) % 2147483647;
    return this.#seed / 2147483647;
  }

  #noise(sigma) {
    return sigma * Math.sqrt(-2 * Math.log(this.#uniform())) * Math.cos(2 * Math.PI * this.#uniform());
  }
}
