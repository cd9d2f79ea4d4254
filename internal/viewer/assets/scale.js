// Axis domains and ticks.

/** @typedef {{value: number, label: string}} Tick */
/** @typedef {{min: number, max: number, ticks: Tick[]}} Scale */

/**
 * @param {number[]} values
 * @returns {[number, number]}
 */
function getExtent(values) {
  return [values.reduce((a, b) => Math.min(a, b), Infinity), values.reduce((a, b) => Math.max(a, b), -Infinity)];
}

/**
 * Returns a scale whose ticks are multiples of 1, 2 or 5 times a power of ten.
 * @param {number[]} values
 * @param {number} maxTickCount
 * @returns {Scale}
 */
function buildNumberScale(values, maxTickCount) {
  let [min, max] = getExtent(values);
  if (max - min <= Math.abs(max) * 1e-12) {
    const padding = Math.abs(max) / 10 || 1;
    [min, max] = [min === 0 ? 0 : min - padding, max + padding];
  }
  const minStep = Math.max(max / maxTickCount - min / maxTickCount, values.every(Number.isInteger) ? 1 : 1e-300);
  const magnitude = 10 ** Math.floor(Math.log10(minStep));
  const step = magnitude * ([1, 2, 5].find((factor) => factor * magnitude >= minStep) ?? 10);
  const [first, last] = [Math.floor(min / step), Math.ceil(max / step)];
  const largest = Math.max(Math.abs(min), Math.abs(max));
  const digitCount = Math.max(1, Math.floor(Math.log10(largest)) - Math.floor(Math.log10(step)) + 2);
  const isExtreme = largest >= 1e15 || largest < 1e-4;
  const format = new Intl.NumberFormat(undefined, {
    notation: isExtreme ? "scientific" : step >= 1e4 ? "compact" : "standard",
    maximumSignificantDigits: Math.min(digitCount, 17),
    useGrouping: largest >= 1e4, // a year has no separator
  });
  const ticks = Array.from({ length: last - first + 1 }, (_, i) => (first + i) * step || 0)
    .map((value) => ({ value, label: value === 0 ? "0" : format.format(value) }));
  return { min: first * step, max: last * step, ticks };
}

/**
 * Returns a scale with ticks on calendar boundaries in UTC.
 * @param {number[]} values milliseconds
 * @param {number} maxTickCount
 * @returns {Scale}
 */
function buildTimeScale(values, maxTickCount) {
  const [second, minute, hour, day] = [1e3, 6e4, 36e5, 864e5];
  let [min, max] = getExtent(values);
  if (min === max) {
    [min, max] = [min - day, max + day];
  }
  const minStep = (max - min) / maxTickCount;
  const fixedStep = [second, 5 * second, 15 * second, minute, 5 * minute, 15 * minute, hour, 3 * hour, 6 * hour, day, 2 * day, 7 * day, 14 * day]
    .find((step) => step >= minStep);
  /** @type {Tick[]} */
  const ticks = [];
  if (fixedStep) {
    const [labelStart, labelEnd] = fixedStep >= day ? [0, 10] : fixedStep >= minute ? [5, 16] : [11, 19];
    for (let value = Math.ceil(min / fixedStep) * fixedStep; value <= max; value += fixedStep) {
      ticks.push({ value, label: new Date(value).toISOString().slice(labelStart, labelEnd).replace("T", " ") });
    }
    return { min, max, ticks };
  }
  const monthStep = [1, 3, 6, 12, 24, 60, 120, 240, 600, 1200].find((count) => count * 30 * day >= minStep) ?? 12000;
  const start = new Date(min);
  for (let month = Math.floor((start.getUTCFullYear() * 12 + start.getUTCMonth()) / monthStep) * monthStep; ; month += monthStep) {
    const value = new Date(0).setUTCFullYear(0, month);
    if (value > max) {
      return { min, max, ticks };
    }
    if (value >= min) {
      ticks.push({ value, label: new Date(value).toISOString().slice(0, monthStep >= 12 ? 4 : 7) });
    }
  }
}

/**
 * @param {string[]} labels
 * @param {number} maxTickCount
 * @returns {Scale}
 */
function buildCategoryScale(labels, maxTickCount) {
  const stride = Math.ceil(labels.length / maxTickCount);
  const ticks = labels.map((label, value) => ({ value, label: truncateText(label, 20) })).filter(({ value }) => value % stride === 0);
  return { min: -0.5, max: labels.length - 0.5, ticks };
}
