// Turns rows into chart series. Rows are never aggregated: one row is one point of each series.

const MAX_SERIES_COUNT = 8;
const MAX_BAR_CATEGORY_COUNT = 60;
const MAX_POINT_COUNT = 10000;

/**
 * @typedef {object} Point
 * @property {number} x a value, or an index in Plot.categories
 * @property {number} y NaN for NULL
 * @property {string} xText
 * @property {string} yText
 */
/** @typedef {{name: string, points: Point[]}} Series */
/**
 * @typedef {object} Plot
 * @property {ColumnKind} xKind "text" if x is an index in categories
 * @property {string[]} categories
 * @property {Series[]} series
 * @property {string} yTitle
 * @property {string[]} notes what is not drawn
 */

/**
 * Picks the column that names each row's series: a second column that is not
 * numeric, in a result whose x values repeat. Returns -1 if there is none.
 * @param {Row[]} rows
 * @param {ColumnKind[]} kinds
 * @param {number} xIndex
 * @returns {number}
 */
function findSeriesColumn(rows, kinds, xIndex) {
  /** @type {(index: number) => number} */
  const countDistinct = (index) => new Set(rows.map((row) => row[index])).size;
  if (kinds[xIndex] !== "number" && countDistinct(xIndex) === rows.length) {
    return -1;
  }
  return kinds.findIndex((kind, index) => index !== xIndex && kind === "text" && countDistinct(index) <= Math.min(rows.length / 2, 50));
}

/**
 * @param {State} state
 * @param {Row[]} rows
 * @returns {Plot}
 */
function buildPlot(state, rows) {
  const { kinds, xIndex, seriesIndex, data } = state;
  const yIndexes = [...kinds.keys()].filter((index) => kinds[index] === "number" && index !== xIndex && index !== seriesIndex);
  const xKind = state.view === "bar" ? "text" : kinds[xIndex];
  const maxCategoryCount = state.view === "bar" ? MAX_BAR_CATEGORY_COUNT : Infinity;
  const maxRowCount = Math.floor(MAX_POINT_COUNT / Math.min(MAX_SERIES_COUNT, Math.max(1, yIndexes.length)));
  const categories = new CategoryAxis(state.view !== "scatter");
  /** @type {Map<string, Series>} */
  const seriesByKey = new Map();
  let drawnRowCount = 0;
  for (const row of rows.slice(0, maxRowCount)) {
    const xText = row[xIndex] ?? "NULL";
    const group = seriesIndex < 0 ? null : row[seriesIndex] ?? "NULL";
    const x = xKind === "text" ? categories.getIndex(xText, group) : parseValue(row[xIndex], xKind);
    if (Number.isNaN(x) || x >= maxCategoryCount) {
      continue;
    }
    drawnRowCount++;
    for (const yIndex of yIndexes) {
      const column = data.columns[yIndex];
      const name = group === null ? column : yIndexes.length > 1 ? `${group}: ${column}` : group;
      const series = seriesByKey.get(`${yIndex} ${name}`) ?? { name, points: [] };
      seriesByKey.set(`${yIndex} ${name}`, series);
      series.points.push({ x, y: parseValue(row[yIndex], "number"), xText, yText: row[yIndex] ?? "NULL" });
    }
  }
  const series = [...seriesByKey.values()].slice(0, MAX_SERIES_COUNT);
  for (const { points } of series) {
    points.sort((a, b) => a.x - b.x);
  }
  const notes = [];
  if (drawnRowCount < rows.length) {
    notes.push(`The chart shows ${drawnRowCount.toLocaleString()} of ${rows.length.toLocaleString()} rows. The table has them all.`);
  }
  if (series.length < seriesByKey.size) {
    notes.push(`The chart shows the first ${series.length} of ${seriesByKey.size} series.`);
  }
  const yTitle = yIndexes.length === 1 ? data.columns[yIndexes[0]] : "";
  return { xKind, categories: categories.labels.slice(0, maxCategoryCount), series, yTitle, notes };
}

/** Assigns positions to labels, in order of first use. */
class CategoryAxis {
  /** @param {boolean} separatesRepeats gives a label that repeats within a series a new position, so that no bar hides another */
  constructor(separatesRepeats) {
    this.separatesRepeats = separatesRepeats;
    /** @type {string[]} */
    this.labels = [];
    /** @type {Map<string, number>} */
    this.indexes = new Map();
    /** @type {Map<string, number>} */
    this.useCounts = new Map();
  }

  /**
   * @param {string} label
   * @param {string | null} group
   * @returns {number}
   */
  getIndex(label, group) {
    const useKey = JSON.stringify([label, group]);
    const useCount = this.separatesRepeats ? this.useCounts.get(useKey) ?? 0 : 0;
    this.useCounts.set(useKey, useCount + 1);
    const key = `${useCount} ${label}`;
    const index = this.indexes.get(key) ?? this.labels.push(label) - 1;
    this.indexes.set(key, index);
    return index;
  }
}
