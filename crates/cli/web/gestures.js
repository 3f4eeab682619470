// The wheel and swipes, as whole rows to scroll by.

/** A flick loses this share of its speed in each millisecond. */
const FRICTION = 0.003;
/** In pixels a millisecond. */
const SLOWEST_FLICK = 0.15;
/** A finger's speed is that of its last moments. */
const RECENT_MS = 100;

/**
 * @param {HTMLElement} surface
 * @param {() => number} rowHeight
 * @param {(rows: number, at: { clientX: number, clientY: number }) => void} scroll towards the top if positive
 * @returns {() => void} ends a flick that is still going
 */
export function followGestures(surface, rowHeight, scroll) {
  let [pixels, flick] = [0, 0];
  /** @type {PointerEvent[]} */
  let trail = [];
  const stop = () => cancelAnimationFrame(flick);

  /** @param {number} by @param {MouseEvent} at */
  function move(by, at) {
    pixels += by;
    const height = rowHeight();
    const rows = Math.trunc(pixels / height);
    pixels -= rows * height;
    if (rows) scroll(rows, at);
  }

  /** @param {number} speed @param {number} since @param {MouseEvent} at */
  function coast(speed, since, at) {
    if (Math.abs(speed) < SLOWEST_FLICK || !surface.isConnected) return;
    flick = requestAnimationFrame((now) => {
      const passed = Math.max(0, Math.min(RECENT_MS, now - since));
      move(speed * passed, at);
      coast(speed * (1 - FRICTION) ** passed, now, at);
    });
  }

  /** @param {WheelEvent} event */
  function turn(event) {
    // That is a pinch, or the browser's zoom.
    if (event.ctrlKey) return;
    event.preventDefault();
    move(-event.deltaY * [1, rowHeight(), surface.clientHeight][event.deltaMode], event);
  }
  surface.addEventListener("wheel", turn, { passive: false });

  surface.addEventListener("pointerdown", (event) => {
    stop();
    trail = event.pointerType === "mouse" || !event.isPrimary ? [] : [event];
    // The row under the finger is about to be replaced.
    if (trail.length) surface.setPointerCapture(event.pointerId);
  });
  surface.addEventListener("pointermove", (event) => {
    const last = trail.at(-1);
    if (last?.pointerId !== event.pointerId) return;
    move(event.clientY - last.clientY, event);
    trail = [...trail.filter((it) => event.timeStamp - it.timeStamp < RECENT_MS), event];
  });
  surface.addEventListener("pointerup", (event) => {
    const first = trail.find((it) => event.timeStamp - it.timeStamp < RECENT_MS);
    trail = [];
    if (!first || Math.abs(event.clientY - first.clientY) < rowHeight()) return;
    coast(
      (event.clientY - first.clientY) / Math.max(1, event.timeStamp - first.timeStamp),
      event.timeStamp,
      event,
    );
  });
  surface.addEventListener("pointercancel", () => (trail = []));
  return stop;
}
