// Many calls become one, a little later: rows can come far faster than a page should be drawn.
export function throttle(action, milliseconds = 250) {
  let waiting = false;
  return () => {
    if (waiting) return;
    waiting = true;
    setTimeout(() => {
      waiting = false;
      action();
    }, milliseconds);
  };
}
