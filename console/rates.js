// Turns the daemon's counts into rates, by the wall clock.

const MAX_SAMPLES = 16;
const MAX_AGE_MS = 20_000;

export class Rates {
  #samples = [];

  // Takes a Map of counts, and gives a function from one of its keys to a rate, or to null while that is unknown.
  measure(counts) {
    const now = performance.now();
    this.#samples = [...this.#samples, { now, counts }]
      .filter((sample) => now - sample.now <= MAX_AGE_MS)
      .slice(-MAX_SAMPLES);
    return (key) => {
      // A count that has fallen belongs to a restarted daemon, or a replaced query.
      const oldest = this.#samples.find((sample) => sample.counts.get(key) <= counts.get(key));
      if (!oldest || oldest.now === now) return null;
      return (counts.get(key) - oldest.counts.get(key)) * 1000 / (now - oldest.now);
    };
  }
}
