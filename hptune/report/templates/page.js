const axis = { gridcolor: "#edf0f4", zeroline: false, automargin: true, exponentformat: "e", minexponent: 7, separatethousands: true, title: { standoff: 8 } };
const template = {
  layout: {
    font: { family: getComputedStyle(document.body).fontFamily, size: 12, color: "#475467" },
    margin: { l: 10, r: 10, t: 14, b: 10 },
    xaxis: { ...axis, showline: true, ticklabeloverflow: "allow", linecolor: "#c9d2de" },
    yaxis: { ...axis, ticklabelstandoff: 6 },
    legend: { orientation: "h", x: 0, y: 1.01, yanchor: "bottom" },
    showlegend: false,
    hovermode: "closest",
  },
};
for (const plot of document.querySelectorAll(".plot")) {
  const chart = JSON.parse(plot.firstElementChild.textContent);
  if (chart.layout.height) plot.style.height = `${chart.layout.height}px`;
  Plotly.newPlot(plot, chart.data, { template, ...chart.layout }, { displayModeBar: false, responsive: true });
}

for (const heading of document.querySelectorAll("th")) {
  heading.addEventListener("click", () => {
    const body = heading.closest("table").tBodies[0];
    const sign = heading.ariaSort === "ascending" ? -1 : 1;
    for (const other of heading.parentNode.children) other.ariaSort = null;
    heading.ariaSort = sign > 0 ? "ascending" : "descending";
    const order = (a, b) =>
      a.dataset.value && b.dataset.value
        ? a.dataset.value - b.dataset.value
        : !a.dataset.value - !b.dataset.value || a.textContent.localeCompare(b.textContent);
    const column = heading.cellIndex;
    body.append(...[...body.rows].sort((a, b) => sign * order(a.cells[column], b.cells[column])));
  });
}
