// A chart's tooltip, for the pointer and the keyboard.

/** @typedef {{x: number, y: number, point: Point, seriesName: string}} Mark x and y are pixels */

/**
 * Left, Right, Home and End move along a series. Up and Down change the series.
 * @param {HTMLElement} container
 * @param {SVGSVGElement} svg
 * @param {Mark[][]} marks by series; none is empty
 * @param {string} xTitle
 */
function attachTooltip(container, svg, marks, xTitle) {
  const tooltip = createHtml("div", { class: "tooltip", role: "status", hidden: "" });
  const cursor = createSvg("circle", { class: "cursor", r: 4, visibility: "hidden" });
  container.append(tooltip);
  svg.append(cursor);
  let seriesIndex = 0;
  let markIndex = 0;

  function showTooltip() {
    markIndex = Math.max(0, Math.min(markIndex, marks[seriesIndex].length - 1));
    const { x, y, point, seriesName } = marks[seriesIndex][markIndex];
    tooltip.replaceChildren(
      createHtml("div", { class: "status" }, `${truncateText(xTitle, 60)}: ${truncateText(point.xText, 120)}`),
      createHtml("div", {}, `${truncateText(seriesName, 60)}: `, createHtml("strong", {}, truncateText(point.yText, 60))));
    tooltip.hidden = false;
    tooltip.style.left = "0"; // so that the container's edge does not narrow it
    tooltip.style.left = `${Math.max(0, x > container.clientWidth / 2 ? x - tooltip.offsetWidth - 12 : x + 12)}px`;
    tooltip.style.top = `${Math.max(0, y - tooltip.offsetHeight - 8)}px`;
    initElement(cursor, { cx: x, cy: y, visibility: "visible" }, []);
  }

  function hideTooltip() {
    tooltip.hidden = true;
    cursor.setAttribute("visibility", "hidden");
  }

  svg.addEventListener("pointermove", (event) => {
    const bounds = svg.getBoundingClientRect();
    const yWeight = svg.classList.contains("bar") ? 0 : 1; // a bar is selected anywhere along its height
    let minDistance = Infinity;
    marks.forEach((series, i) => series.forEach(({ x, y }, j) => {
      const distance = Math.hypot(event.clientX - bounds.left - x, yWeight * (event.clientY - bounds.top - y));
      if (distance < minDistance) {
        [minDistance, seriesIndex, markIndex] = [distance, i, j];
      }
    }));
    showTooltip();
  });
  svg.addEventListener("keydown", (event) => {
    switch (event.key) {
      case "ArrowLeft": markIndex--; break;
      case "ArrowRight": markIndex++; break;
      case "Home": markIndex = 0; break;
      case "End": markIndex = Infinity; break;
      case "ArrowUp": seriesIndex = (seriesIndex + marks.length - 1) % marks.length; break;
      case "ArrowDown": seriesIndex = (seriesIndex + 1) % marks.length; break;
      case "Escape": hideTooltip(); return;
      default: return;
    }
    event.preventDefault();
    showTooltip();
  });
  svg.addEventListener("focus", showTooltip);
  svg.addEventListener("blur", hideTooltip);
  svg.addEventListener("pointerleave", hideTooltip);
}
