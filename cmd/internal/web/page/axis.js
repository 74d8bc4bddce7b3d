// Numeric axes.

/**
 * Returns the least and the greatest of values that are not missing, or zeros if all are.
 * @param {Numbers} values
 */
export function computeRange(values) {
  let low = Infinity;
  let high = -Infinity;
  for (const value of values) {
    low = Math.min(low, value ?? low);
    high = Math.max(high, value ?? high);
  }
  return low <= high ? { low, high } : { low: 0, high: 0 };
}

/**
 * Returns a few equally spaced round numbers that span the range.
 * @param {{low: number, high: number}} range
 */
export function computeTicks({ low, high }) {
  const minStep = (high - low || 1) / 4;
  const power = 10 ** Math.floor(Math.log10(minStep));
  const step = power * ([1, 2, 5].find((factor) => factor * power >= minStep) ?? 10);
  const first = Math.floor(low / step);
  return Array.from({ length: Math.max(1, Math.ceil(high / step) - first) + 1 }, (_, i) => (first + i) * step);
}

/** @param {number} tick */
export function formatTick(tick) {
  return tick.toLocaleString("en", { notation: "compact", maximumSignificantDigits: 4 });
}
