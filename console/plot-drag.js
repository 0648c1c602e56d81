// A sideways drag over the plot, which gives a period.

import { byId } from './dom.js';

const LEAST_PIXELS = 6;
const ROUND_MS = [1, 10, 100, 1000, 10_000, 60_000, 600_000, 3_600_000];

// `timeAt` gives the time at so many pixels from the plot's left. The ends are rounded, by two pixels at most.
export function onDrag(timeAt, onPeriod) {
  const [plot, band] = [byId('plot'), byId('plot-drag')];
  let start = null;
  const place = ({ clientX }) => Math.min(Math.max(clientX - plot.getBoundingClientRect().left, 0), plot.clientWidth);
  const ends = (event) => [start, place(event)].sort((a, b) => a - b);
  const stop = () => {
    start = null;
    band.hidden = true;
  };
  plot.onpointerdown = (event) => {
    if (event.button === 0) start = place(event);
  };
  plot.onpointermove = (event) => {
    if (start === null || event.buttons === 0) return stop();
    const [left, right] = ends(event);
    band.hidden = right - left < LEAST_PIXELS;
    if (!band.hidden) plot.setPointerCapture(event.pointerId);
    Object.assign(band.style, { left: `${left}px`, width: `${right - left}px` });
  };
  plot.onpointercancel = stop;
  plot.onpointerup = (event) => {
    if (!band.hidden) {
      const [left, right] = ends(event);
      const round = ROUND_MS.findLast((each) => each <= 4 * (timeAt(right) - timeAt(left)) / (right - left)) ?? 1;
      const [from, to] = [left, right].map((pixels) => Math.round(timeAt(pixels) / round) * round);
      if (from < to) onPeriod(from, to, event);
    }
    stop();
  };
}
