// Counts of labels as stacked bars: by target, and over time.

const CHART_TARGETS = 12;

const totalOf = ({ counts }) => LABELS.reduce((sum, label) => sum + (counts[label] ?? 0), 0);
const inWords = ({ name, counts }) => `${name}: ${LABELS.map((label) => `${counts[label] ?? 0} ${label}`).join(", ")}`;
const legend = () => h(".toolbar", {}, LABELS.map(verdict));

function segments({ counts }, most, side) {
  return LABELS.map((label) => counts[label] > 0 && h(`span.${label}`, { style: `${side}: ${(100 * counts[label]) / most}%` }));
}

// Every followed brand is charted, even one that no post mentions.
function targetChart({ targets, targetCount }, following) {
  const bars = following ? targets : targets.slice(0, CHART_TARGETS);
  const most = Math.max(1, ...bars.map(totalOf));
  const line = (bar) => [
    h("span", {}, bar.name),
    h("span.track", { role: "img", "aria-label": inWords(bar) }, segments(bar, most, "width")),
    h("span.number", { "aria-hidden": "true" }, LABELS.map((label) => `${settings.signs[label]} ${bar.counts[label] ?? 0}`).join("  ")),
  ];
  return h(
    ".card",
    {},
    h("header", {}, h("h3", {}, "Sentiment by target"), legend()),
    bars.length ? h(".bars.chart", {}, bars.map(line)) : h("p.faint", {}, "No target was judged."),
    targetCount > bars.length && h("p.faint", {}, `These are the ${bars.length} most mentioned of ${targetCount} targets.`),
  );
}

function timeChart({ unit, periods, undated }, target, ambiguous) {
  const most = Math.max(1, ...periods.map(totalOf));
  const readout = h("p.faint", { "aria-live": "polite" }, periods.length > 0 && "Point at a bar, or tap it, for its counts.");
  const column = (period) => {
    const tell = () => fill(readout, inWords(period));
    return h("button", { type: "button", "aria-label": inWords(period), onclick: tell, onpointerenter: tell, onfocus: tell }, segments(period, most, "height"));
  };
  const why = ambiguous ? " A date such as 01/02/2026 could have its day or its month first: write it as 2026-02-01." : "";
  return h(
    ".card",
    {},
    h("header", {}, h("h3", {}, `Sentiment over time: ${target ?? "all targets"}`), periods.length > 0 && h("span.faint", {}, `By ${unit}, up to ${most}`)),
    periods.length > 0 && [
      h(".timeline", {}, periods.map(column)),
      h("header.faint", {}, h("span", {}, periods[0].name), periods.length > 1 && h("span", {}, periods.at(-1).name)),
    ],
    readout,
    undated > 0 && h("p.faint", {}, `Labels left out for want of a readable date: ${undated}.${why}`),
    !periods.length && !undated && h("p.faint", {}, "No post mentions it."),
  );
}
