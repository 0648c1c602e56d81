// Finds where a plot's line must break, because rows are missing.

const NEIGHBOURS = 5;
const FAR_LONGER = 10;

const median = (values) => values.sort((a, b) => a - b)[Math.floor(values.length / 2)];

// The moments just after which the points stop for far longer than is usual on either side. A tuned window grows and
// shrinks, so no one step is usual for a whole plot. `stretchMs` is what the points were thinned by.
export function silences(allPoints, stretchMs) {
  const points = allPoints.filter((point, index) => point.time !== allPoints[index + 1]?.time);
  const steps = points.slice(1).map((point, index) => point.time - points[index].time);
  const isSilence = (step, index) => {
    if (step <= 3 * stretchMs || points[index + 1].endsLine || index === steps.length - 1) return false;
    const first = Math.max(0, index - NEIGHBOURS);
    const sides = [steps.slice(first, index), steps.slice(index + 1, index + 1 + NEIGHBOURS)];
    const usual = Math.max(...sides.map((side) => median(side) ?? 0));
    if (step <= FAR_LONGER * usual) return false;
    // A lone wide window shows in how many readings it has.
    const usualAmount = median(points.slice(first, index + 1 + NEIGHBOURS).map(({ amount }) => amount || 1));
    const growth = Math.max(points[index].amount || 1, points[index + 1].amount || 1) / usualAmount;
    return step > FAR_LONGER * usual * growth;
  };
  return steps.flatMap((step, index) => (isSilence(step, index) ? [points[index].time + 1] : []));
}
