// A table's results: sentiment by target, the rows a page at a time, and downloads.

let chart = null;
const problem = h();
const rowsBody = h();

function chartPanel() {
  const total = (bar) => LABELS.reduce((sum, label) => sum + (bar.counts[label] ?? 0), 0);
  const most = Math.max(1, ...chart.bars.map(total));
  const segment = (bar) => (label) =>
    bar.counts[label] > 0 && h(`span.${label}`, { style: `width: ${(100 * bar.counts[label]) / most}%` });
  const line = (bar) => [
    h("span", {}, bar.target),
    h("span.track", {}, LABELS.map(segment(bar))),
    h("span.number", {}, LABELS.map((label) => `${settings.signs[label]} ${bar.counts[label] ?? 0}`).join("  ")),
  ];
  const tally = Object.entries(chart.tally).map(([label, count]) => `${count} ${label === "error" ? "with an error" : label}`);
  const cut = chart.targets > chart.bars.length ? ` The chart shows the ${chart.bars.length} most mentioned of ${chart.targets} targets.` : "";
  return [
    h("header", {}, h("h3", {}, "Sentiment by target"), h(".toolbar", {}, LABELS.map(verdict))),
    h(".bars.chart", {}, chart.bars.map(line)),
    h("p.faint", {}, `${chart.total} rows: ${tally.join(", ")}.${cut}`),
  ];
}

function drawRows({ first, rows }) {
  const focused = rowsBody.contains(document.activeElement) && document.activeElement.id;
  const line = (row, offset) => {
    const judged = LABELS.includes(row.label);
    const open = () => trigger("select", { index: first + offset });
    return h(
      "tr",
      {},
      h("td.faint", {}, String(row.row)),
      h("td", {}, row.text, h(row.error ? "p.negative" : "p.faint", {}, row.error ?? row.note)),
      h("td", {}, row.target),
      h("td", {}, judged ? verdict(row.label) : row.label),
      h("td", {}, judged && button("Open", open, { "aria-label": `Open row ${row.row}, ${row.target}` })),
    );
  };
  const turn = (label, to) =>
    button(label, () => trigger("expand", { first: to }), { id: `rows-${label}`, disabled: to < 0 || to >= chart.total });
  const heading = ["Row", "Post", "Target", "Label", ""].map((name) => h("th", {}, name));
  fill(
    rowsBody,
    h("table", {}, h("thead", {}, h("tr", {}, heading)), h("tbody", {}, rows.map(line))),
    h(
      ".toolbar",
      {},
      turn("Previous", first - settings.pageRows),
      h("span.faint", {}, `${rows.length ? first + 1 : 0} to ${first + rows.length} of ${chart.total}`),
      turn("Next", first + settings.pageRows),
    ),
  );
  if (focused) document.getElementById(focused).focus();
}

fill(root, problem, h("p.empty", {}, "Add a table to see the sentiment toward each target across its posts."));

listen((message) => {
  fill(problem, message.error && alertBox(message.error));
  if (message.of) {
    const progress = h("progress", { value: message.done, max: message.of });
    fill(root, problem, h("p.empty", {}, progress, `${message.done} of ${message.of} posts`));
  }
  if (message.stopped && root.querySelector("progress")) fill(root, problem, h("p.empty", {}, "Stopped."));
  if (message.chart) {
    chart = message.chart;
    const saveAs = (kind) => button(kind.toUpperCase(), () => trigger("download", { kind }), { "aria-label": `Download ${kind.toUpperCase()}` });
    const downloads = h(".toolbar", {}, h("span.faint", {}, "Download"), ["csv", "xlsx", "jsonl"].map(saveAs));
    fill(root, problem, h(".card", {}, chartPanel()), downloads, rowsBody);
  }
  if (message.rows) drawRows(message);
});
