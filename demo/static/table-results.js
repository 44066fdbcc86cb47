// The results of one run that has ended: its charts, its downloads, and its rows a page at a time.

const ORDERS = [
  ["mentions", "Mentions first"],
  ["negative", "Most negative"],
  ["positive", "Most positive"],
  ["target", "By target"],
  ["newest", "Newest"],
  ["table", "As in the table"],
];

function resultsView(run, status) {
  const query = { run: run.name, first: 0, target: null, label: null, order: "mentions" };
  const [problem, timeline, rows] = [h(), h(), h()];
  const waiting = h("p.faint", { role: "status" });
  const openJudged = (post) => openPost({ ...post, anyLanguage: run.form.any_language });
  let loading = null;

  async function attempt(name, question, use, signal) {
    try {
      use(await ask(name, question, { signal, onwait: (why) => fill(waiting, why) }));
      fill(problem);
    } catch (error) {
      if (signal?.aborted) return;
      fill(problem, alertBox(error.message));
      problem.scrollIntoView({ block: "nearest" });
    }
    fill(waiting);
  }

  function load(change) {
    Object.assign(query, { first: 0 }, change);
    loading?.abort();
    loading = new AbortController();
    attempt("table_rows", query, draw, loading.signal);
  }

  function line(row) {
    const judged = LABELS.includes(row.label);
    const open = () => attempt("table_open", { run: run.name, post: row.post, place: row.place }, openJudged);
    const why = row.supporting_words && `Supported by: “${row.supporting_words.split(" ").join("”, “")}”.`;
    return h(
      "li",
      {},
      h(".said", {}, h("p", {}, row.text), h("p.faint", {}, [`${row.where}.`, why, row.note].filter(Boolean).join(" ")), h("p.negative", {}, row.error)),
      h("span.target", {}, row.target),
      h("span.label", {}, judged ? [verdict(row.label), h("span.faint", {}, ` ${percent(row[row.label])}`)] : (row.label ?? "error")),
      h("span", {}, judged && button("Open", open, { "aria-label": `Open ${row.where}, ${row.target}` })),
    );
  }

  function draw(page) {
    const { first, total } = page;
    const turn = (label, to) => button(label, () => load({ first: to }), { id: `rows-${label}`, disabled: to < 0 || to >= total });
    const place = total ? `${first + 1} to ${first + page.rows.length} of ${total}` : "No row fits these filters.";
    fill(timeline, status.dated && timeChart(page.timeline, query.target, status.datesAmbiguous));
    refill(
      rows,
      h("ul.rows", {}, page.rows.map(line)),
      h(".toolbar", {}, turn("Previous", first - settings.pageRows), h("span.faint", {}, place), turn("Next", first + settings.pageRows)),
    );
  }

  const same = (name) => [name, name];
  const filters = h(
    ".menus",
    {},
    menu("rows-target", "Show target", [["", "All"], ...status.targets.map(({ name }) => same(name))], "", (target) => load({ target: target || null })),
    menu("rows-label", "Show label", [["", "All"], ...[...LABELS, ...settings.otherLabels, "error"].map(same)], "", (label) => load({ label: label || null })),
    menu("rows-order", "Sort", ORDERS.filter(([order]) => order !== "newest" || status.dated), query.order, (order) => load({ order })),
  );
  const saveAs = (kind) =>
    button(kind.toUpperCase(), () => attempt("table_download", { run: run.name, kind }, save), { "aria-label": `Download ${kind.toUpperCase()}` });

  load();
  return [
    h("p", {}, status.problems),
    h(".toolbar", {}, h("span.faint", {}, "Download"), ["csv", "xlsx", "jsonl"].map(saveAs)),
    waiting,
    problem,
    targetChart(status, Boolean(run.form.brands.trim())),
    timeline,
    filters,
    rows,
  ];
}
