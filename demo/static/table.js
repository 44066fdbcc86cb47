// The table tab. `form` is what the visitor has entered, and `run` the analysis that they last
// started, with the form as it was then. Both survive a reload; the run itself is the server's.

const POLL_MILLISECONDS = 700;
const BLANK_FORM = { table: null, pictures: [], columns: {}, encoding: "", brands: "", any_language: false, explain: false };

let { form, run } = tabStorage.read("table") ?? { form: BLANK_FORM, run: null };
let status = null; // of the run
let starting = false;
let readable = false; // whether the table has been read, and its text column is known
let previewing = null;

const tableField = fileField({
  id: "table-file",
  label: `Table (up to ${settings.mostPosts.toLocaleString("en")} posts)`,
  hint: "CSV, Excel, ODS, JSON, Parquet or tweets.js",
  onchange: ([table = null]) => change({ table, columns: {}, encoding: "" }),
});
const picturesField = fileField({
  id: "table-pictures",
  label: "Pictures (optional)",
  hint: "A zip, or the files that the table names",
  many: true,
  onchange: (pictures) => change({ pictures }),
});
const brands = h("textarea", { id: "table-brands", rows: 2, placeholder: "Nike=@nikestore #JustDoIt\nAdidas", oninput: () => change({ brands: brands.value }) });
const checkbox = (name) => h("input", { type: "checkbox", onchange: (event) => change({ [name]: event.target.checked }) });
const switches = { any_language: checkbox("any_language"), explain: checkbox("explain") };
const startButton = h("button.primary", { type: "button", onclick: start }, "Analyse the table");
const stopButton = button("Stop", stop);
const problem = h();
const columns = h(".panel");
const columnsBox = h("details", { id: "table-columns", open: true }, h("summary", {}, "Columns"), columns);
const [heading, notice, progress, results] = [h("h2"), h(), h(".panel", { role: "status" }), h(".panel")];
const view = h(".panel", { id: "table-view" }, heading, progress, results);
const invitation = h("p.empty", {}, "Add a table to see the sentiment toward each target across its posts.");

fill(
  root,
  h(
    ".table-layout",
    {},
    h(
      ".side",
      {},
      h(".panel.files", {}, tableField.node, button("Try a sample table", trySample)),
      h(
        ".panel",
        {},
        picturesField.node,
        h(".field", {}, h("label.field-head", { for: brands.id }, "Targets to follow (optional)"), brands, h("p.faint", {}, "If empty, each row's own or suggested targets are used.")),
        h("label.switch", {}, switches.explain, "Find the words behind each label (slower)"),
        h("label.switch", {}, switches.any_language, "Judge posts that are not in English"),
        h(".actions", {}, startButton, stopButton),
        problem,
      ),
    ),
    h(".side", {}, columnsBox, h(".panel", {}, notice, invitation, view)),
  ),
);

const alike = (one, other) => JSON.stringify(one) === JSON.stringify(other);
const isActive = () => Boolean(run) && (!status || ["waiting", "running"].includes(status.state));
const report = (error) => fill(problem, error && alertBox(error.message));

function draw() {
  tabStorage.write("table", { form, run });
  startButton.disabled = starting || !readable || tableField.busy() || picturesField.busy() || (isActive() && alike(form, run.form));
  stopButton.disabled = !isActive();
  columnsBox.hidden = !form.table;
  view.hidden = !run || !alike(form.table, run.form.table);
  invitation.hidden = !view.hidden || Boolean(form.table);
  const changed = run && !alike(form, run.form) && status?.state !== "gone";
  const back = () => button(`Back to the results for ${run.form.table.name}`, () => fillForm(run.form), { class: "plain wraps" });
  fill(notice, changed && (view.hidden ? back() : h("p.alert", {}, "The settings have changed since these results. Analyse the table again.")));
}

function change(fields) {
  form = { ...form, ...fields };
  report(null);
  if ("table" in fields) columnsBox.open = true;
  if (["table", "columns", "encoding"].some((name) => name in fields)) preview("table" in fields);
  draw();
}

function fillForm(filled) {
  tableField.show(filled.table ? [filled.table] : []);
  picturesField.show(filled.pictures);
  brands.value = filled.brands;
  for (const [name, box] of Object.entries(switches)) box.checked = filled[name];
  change(filled);
  columnsBox.open = view.hidden;
}

async function trySample() {
  const before = form;
  const files = await ask("table_sample", {}).catch((error) => void report(error));
  if (files && form === before) fillForm({ ...BLANK_FORM, ...files });
}

async function preview(isNewTable) {
  previewing?.abort();
  const { signal } = (previewing = new AbortController());
  readable = false;
  if (isNewTable) fill(columns, h("p.faint", {}, "Reading the table…"));
  if (!form.table) return;
  try {
    const read = await ask("table_preview", { form }, { signal, onwait: (why) => why && fill(columns, h("p.faint", {}, why)) });
    readable = Boolean(read.roles.text);
    const choose = (role, name) => change({ columns: { ...form.columns, [role]: name } });
    refill(columns, columnsPanel(read, form.encoding, choose, (encoding) => change({ encoding })));
  } catch (error) {
    if (signal.aborted) return;
    const chosen = form.encoding || Object.keys(form.columns).length > 0;
    fill(columns, alertBox(error.message), chosen && !error.expired && button("Detect the columns and encoding again", () => change({ columns: {}, encoding: "" })));
    columnsBox.open = true;
  }
  draw();
}

async function start() {
  const started = { name: crypto.getRandomValues(new Uint32Array(5)).join("-"), form };
  starting = true;
  report(null);
  draw();
  try {
    await ask("table_start", { run: started.name, form }, { onwait: (why) => fill(problem, why && h("p.faint", {}, why)) });
    if (isActive()) stop();
    run = started;
    follow(run);
    columnsBox.open = view.hidden;
    view.scrollIntoView({ block: "nearest" });
  } catch (error) {
    report(error);
  }
  starting = false;
  draw();
}

function stop() {
  ask("table_stop", { run: run.name }).catch(report);
}

function progressOf({ state, done, total, ahead, stopping, error }) {
  if (state === "waiting") return h("p.empty", {}, ahead ? `Waiting: number ${ahead + 1} in the queue of tables.` : "Starting…");
  if (state === "running") return h("p.empty", {}, h("progress", { value: done, max: total }), stopping ? "Stopping…" : `${done} of ${total} posts`);
  const kept = done ? `These results are for the first ${done} of ${total} posts.` : "No post was analysed.";
  return [error && alertBox(error), state === "stopped" && h("p", {}, `Stopped. ${kept}`), state === "failed" && h("p", {}, kept)];
}

// Keeps the view on one run until that ends, or another takes its place.
async function follow(followed) {
  const onwait = (why) => why && run === followed && fill(progress, h("p.empty", {}, why));
  status = null;
  fill(heading, `Results for ${followed.form.table.name}`);
  fill(progress, h("p.empty", {}, "Starting…"));
  fill(results);
  draw();
  while (run === followed && isActive()) {
    const answer = await ask("table_status", { run: followed.name }, { onwait }).catch((error) => error);
    if (run !== followed) return;
    if (answer.expired) status = { state: "gone", error: answer.message };
    else if (answer instanceof Error) onwait(answer.message);
    else status = answer;
    if (answer.expired || answer === status) fill(progress, progressOf(status));
    if (isActive()) await new Promise((resume) => setTimeout(resume, POLL_MILLISECONDS));
    else if (status.done) fill(results, resultsView(followed, status));
  }
  draw();
}

fillForm(form);
if (run) follow(run);
