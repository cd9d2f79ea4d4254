// The bar, line and scatter views.

const PLOT_HEIGHT = 280;
const CHARACTER_WIDTH = 7;

/** @typedef {{toX: (value: number) => number, toY: (value: number) => number, baseline: number}} Frame */

/**
 * @param {State} state
 * @param {Row[]} rows
 * @param {number} width in pixels
 * @param {() => void} render
 * @returns {Node[]}
 */
function renderChart(state, rows, width, render) {
  if (rows.length === 0) {
    return [createMessage("There are no rows to draw.")];
  }
  const plot = buildPlot(state, rows);
  const controls = createHtml("div", { class: "toolbar" },
    renderColumnSelect(state, "xIndex", "X axis", render),
    renderColumnSelect(state, "seriesIndex", "Series", render));
  const visible = plot.series.map((series, colorIndex) => ({ ...series, colorIndex })).filter(({ name }) => !state.hiddenSeries.has(name));
  const yValues = visible.flatMap(({ points }) => points.map(({ y }) => y)).filter(Number.isFinite);
  const legend = plot.series.length > 1 || state.hiddenSeries.size > 0 ? [renderLegend(state, plot.series, render)] : [];
  if (yValues.length === 0) {
    return [controls, ...legend, createMessage("There are no values to draw. A chart needs a numeric column besides the X axis.")];
  }

  const xValues = visible.flatMap(({ points }) => points.map(({ x }) => x));
  const xScale = plot.xKind === "text" ? buildCategoryScale(plot.categories, width / 18)
    : (plot.xKind === "time" ? buildTimeScale : buildNumberScale)(xValues, Math.max(2, Math.floor(width / 110)));
  const yScale = buildNumberScale(state.view === "bar" ? [0, ...yValues] : yValues, 6);
  const xTitle = state.data.columns[state.xIndex];
  const svg = createSvg("svg", {
    id: "chart", class: state.view, width, tabindex: 0, role: "img",
    "aria-label": `${state.view} chart by ${xTitle}. Use the arrow keys to read its values.`,
  });
  const frame = drawAxes(svg, width, xScale, yScale, xTitle, plot.yTitle);
  const marks = visible.map((series, index) => {
    const group = createSvg("g", { style: `color: var(--series-${series.colorIndex})` });
    svg.append(group);
    return drawSeries(group, state.view, series, frame, index, visible.length);
  });
  const container = createHtml("div", { class: "plot" }, svg);
  attachTooltip(container, svg, marks.filter((series) => series.length > 0), xTitle);
  return [controls, ...legend, container, ...plot.notes.map((note) => createHtml("div", { class: "status" }, note))];
}

/**
 * @param {State} state
 * @param {"xIndex" | "seriesIndex"} field
 * @param {string} label
 * @param {() => void} render
 * @returns {HTMLElement}
 */
function renderColumnSelect(state, field, label, render) {
  const select = createHtml("select", { id: field }, ...state.data.columns.map((name, value) => createHtml("option", { value }, name)));
  if (field === "seriesIndex") {
    select.prepend(createHtml("option", { value: -1 }, "One per numeric column"));
  }
  select.value = String(state[field]);
  select.addEventListener("change", () => {
    state[field] = Number(select.value);
    state.hiddenSeries.clear();
    render();
  });
  return createHtml("label", {}, label, select);
}

/**
 * @param {State} state
 * @param {Series[]} allSeries
 * @param {() => void} render
 * @returns {HTMLElement}
 */
function renderLegend(state, allSeries, render) {
  return createHtml("div", { class: "toolbar legend", role: "group", "aria-label": "Visible series" }, ...allSeries.map(({ name }, index) =>
    createButton({ id: `series-${index}`, "aria-pressed": !state.hiddenSeries.has(name) }, () => {
      if (!state.hiddenSeries.delete(name)) {
        state.hiddenSeries.add(name);
      }
      render();
    }, createHtml("span", { class: "swatch", style: `color: var(--series-${index})` }), truncateText(name, 32))));
}

/**
 * Sizes svg to fit the labels, and draws the grid and both axes.
 * @param {SVGSVGElement} svg
 * @param {number} width
 * @param {Scale} xScale
 * @param {Scale} yScale
 * @param {string} xTitle
 * @param {string} yTitle
 * @returns {Frame}
 */
function drawAxes(svg, width, xScale, yScale, xTitle, yTitle) {
  /** @type {(scale: Scale) => number} */
  const measureLabels = ({ ticks }) => CHARACTER_WIDTH * Math.max(1, ...ticks.map(({ label }) => label.length));
  const xLabelWidth = measureLabels(xScale);
  const isRotated = (xLabelWidth + 8) * xScale.ticks.length > width - 80;
  const left = Math.max(measureLabels(yScale) + 12, isRotated ? xLabelWidth * 0.7 : 0);
  const right = width - (isRotated ? 12 : Math.min(xLabelWidth / 2 + 4, 40));
  const top = yTitle ? 30 : 12;
  const bottom = top + PLOT_HEIGHT;
  const height = bottom + (isRotated ? xLabelWidth * 0.72 + 14 : 22) + 22;
  /** @type {(scale: Scale, value: number) => number} */
  const getFraction = ({ min, max }, value) => (value / 2 - min / 2) / (max / 2 - min / 2); // halves cannot overflow
  /** @type {Frame} */
  const frame = {
    toX: (value) => left + getFraction(xScale, value) * (right - left),
    toY: (value) => bottom - getFraction(yScale, value) * PLOT_HEIGHT,
    baseline: bottom - getFraction(yScale, 0) * PLOT_HEIGHT,
  };
  svg.setAttribute("height", String(height));
  for (const { value, label } of yScale.ticks) {
    const y = frame.toY(value);
    svg.append(
      createSvg("line", { class: value === 0 ? "baseline" : "grid", x1: left, x2: right, y1: y, y2: y }),
      createSvg("text", { class: "y-tick", x: left - 8, y: y + 4, "text-anchor": "end" }, label));
  }
  for (const { value, label } of xScale.ticks) {
    const [x, y] = [frame.toX(value), bottom + 17];
    const placement = isRotated ? { "text-anchor": "end", transform: `rotate(-45 ${x} ${y - 8})` } : { "text-anchor": "middle", transform: "" };
    svg.append(
      createSvg("line", { class: "baseline", x1: x, x2: x, y1: bottom, y2: bottom + 4 }),
      createSvg("text", { class: "x-tick", x, y, ...placement }, label));
  }
  svg.append(
    createSvg("text", { class: "axis-title", x: (left + right) / 2, y: height - 5, "text-anchor": "middle" }, truncateText(xTitle, 60)),
    createSvg("text", { class: "axis-title", x: 0, y: 12 }, truncateText(yTitle, 60)));
  return frame;
}

/**
 * @param {SVGGElement} group
 * @param {ViewName} view
 * @param {Series} series
 * @param {Frame} frame
 * @param {number} seriesIndex
 * @param {number} seriesCount
 * @returns {Mark[]}
 */
function drawSeries(group, view, series, frame, seriesIndex, seriesCount) {
  const maxMarkedLinePoints = 40;
  const barWidth = Math.min(64, (frame.toX(1) - frame.toX(0)) * 0.8 / seriesCount);
  const barOffset = view === "bar" ? (seriesIndex - (seriesCount - 1) / 2) * barWidth : 0;
  /** @type {Mark[]} */
  const marks = [];
  let path = "";
  /** @type {(index: number) => boolean} */
  const hasValueAt = (index) => Number.isFinite(series.points[index]?.y);
  for (const [index, point] of series.points.entries()) {
    if (!hasValueAt(index)) {
      continue;
    }
    const [x, y] = [frame.toX(point.x) + barOffset, frame.toY(point.y)];
    marks.push({ x, y, point, seriesName: series.name });
    path += `${hasValueAt(index - 1) ? "L" : "M"}${x.toFixed(1)} ${y.toFixed(1)}`; // NULL is a gap
    if (view === "bar") {
      const height = Math.abs(frame.baseline - y);
      group.append(createSvg("rect", { class: "bar", x: x - barWidth / 2, y: Math.min(y, frame.baseline), width: barWidth * 0.92, height }));
    } else if (view === "scatter" || series.points.length <= maxMarkedLinePoints || !hasValueAt(index - 1) && !hasValueAt(index + 1)) {
      group.append(createSvg("circle", { class: "point", cx: x, cy: y, r: 3 }));
    }
  }
  if (view === "line") {
    group.append(createSvg("path", { class: "line", d: path }));
  }
  return marks;
}
