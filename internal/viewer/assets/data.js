// The result's values: column kinds, sorting and filtering.

/** @typedef {(string | null)[]} Row */
/** @typedef {"table" | "bar" | "line" | "scatter"} ViewName */
/** @typedef {"number" | "time" | "text"} ColumnKind */
/**
 * @typedef {object} ResultData
 * @property {string} title
 * @property {ViewName | ""} chart
 * @property {string[]} columns
 * @property {Row[]} rows
 * @property {string[]} notes
 */

const NUMBER_PATTERN = /^[+-]?(\d+(\.\d*)?|\.\d+)(e[+-]?\d+)?$/i;
const TIME_PATTERN = /^(\d{4}-\d\d)(-\d\d)?(?:[ T](\d\d:\d\d(?::\d\d(?:\.\d+)?)?) ?(Z|[+-]\d\d(?::\d\d)?)?)?$/;
const TEXT_COLLATOR = new Intl.Collator(undefined, { numeric: true });

/**
 * Returns a finite number, or milliseconds for a time, or NaN. A time with no
 * zone is read as UTC, so that the browser's zone never shifts it.
 * @param {string | null} text
 * @param {ColumnKind} kind
 * @returns {number}
 */
function parseValue(text, kind) {
  if (text === null) {
    return NaN;
  }
  if (kind === "number") {
    return NUMBER_PATTERN.test(text) && Number.isFinite(Number(text)) ? Number(text) : NaN;
  }
  const match = TIME_PATTERN.exec(text);
  if (!match) {
    return NaN;
  }
  const [, month, day = "-01", time = "00:00", zone = "Z"] = match;
  return Date.parse(`${month}${day}T${time}${zone.length === 3 ? `${zone}:00` : zone}`);
}

/**
 * @param {Row[]} rows
 * @param {number} columnIndex
 * @returns {ColumnKind}
 */
function detectKind(rows, columnIndex) {
  const values = rows.map((row) => row[columnIndex]).filter((text) => text !== null && !/^-?(NaN|inf(inity)?)$/i.test(text));
  for (const kind of /** @type {const} */ (["number", "time"])) {
    if (values.length > 0 && values.every((text) => !Number.isNaN(parseValue(text, kind)))) {
      return kind;
    }
  }
  return "text";
}

/**
 * Returns rows sorted by one column, with NULL last in both directions.
 * @param {Row[]} rows
 * @param {number} columnIndex
 * @param {ColumnKind} kind
 * @param {1 | -1} direction
 * @returns {Row[]}
 */
function sortRows(rows, columnIndex, kind, direction) {
  const keys = rows.map((row) => {
    const text = row[columnIndex];
    const value = kind === "text" ? 0 : parseValue(text, kind);
    return { row, text, value: Number.isNaN(value) ? (text?.startsWith("-") ? -Infinity : Infinity) : value };
  });
  keys.sort((a, b) => {
    if (a.text === null || b.text === null) {
      return Number(a.text === null) - Number(b.text === null);
    }
    if (a.value !== b.value) {
      return direction * (a.value - b.value);
    }
    if (kind === "text") {
      return direction * TEXT_COLLATOR.compare(a.text, b.text);
    }
    // Numbers that a float cannot tell apart have the same magnitude, so their digits decide.
    const sign = kind === "number" && a.value < 0 ? -1 : 1;
    const byLength = a.text.split(".")[0].length - b.text.split(".")[0].length;
    return direction * sign * (byLength || Number(a.text > b.text) - Number(a.text < b.text));
  });
  return keys.map((key) => key.row);
}

/**
 * Returns the rows in which some cell contains search, in any letter case.
 * @param {Row[]} rows
 * @param {string} search
 * @returns {Row[]}
 */
function filterRows(rows, search) {
  const needle = search.trim().toLowerCase();
  return needle ? rows.filter((row) => row.some((text) => (text ?? "null").toLowerCase().includes(needle))) : rows;
}

/**
 * @param {string} text
 * @param {number} maxLength
 * @returns {string}
 */
function truncateText(text, maxLength) {
  return text.length > maxLength ? `${text.slice(0, maxLength - 1).replace(/[\ud800-\udbff]$/, "")}…` : text;
}
