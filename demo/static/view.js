// The case-study view: what is on screen, and the questions that it sends to the server.

let shown = null; // { results, picture }
let picked = null; // a [row, column]
let pickedTarget = 0;
let effects = [];

const problem = h();
const waiting = h("span.faint", { role: "status" });
const scale = h(".scale.faint");
const wordsBody = h();
const effectsBody = h();
const wordsFold = h("details", {}, h("summary", {}, "Attention over words"), wordsBody);
const effectsFold = h("details", { ontoggle: askEffects }, h("summary", {}, "What the picture changed"), effectsBody);
let asked = new Set();

function askEffects() {
  if (!effectsFold.open || !shown?.picture) return;
  for (const cell of [null, picked]) {
    if (!asked.has(String(cell))) trigger("select", { cell });
    asked.add(String(cell));
  }
}

function pick(cell, index) {
  pickedTarget = index;
  asked.delete(String(picked ?? ""));
  picked = cell;
  for (const effect of effects) delete effect.cell;
  wordsFold.open = effectsFold.open = true;
  askEffects();
  repaint();
  drawFolds();
}

function repaint() {
  const top = sharedTop(shown.results);
  for (const map of root.querySelectorAll(".heatmap")) map.repaint(top, picked);
  fill(scale, colourBar(top));
}

function drawFolds() {
  const { targets } = shown.results[0];
  const hint = (what) => shown.picture && !picked && h("p.faint", {}, `Click a cell of a heatmap to ${what}.`);
  fill(wordsBody, targets.map((target, index) => wordsPanel(target, index === pickedTarget && picked)), hint("see the words that it attends to"));
  fill(effectsBody, targets.map((target, index) => effectsPanel(target, effects[index], picked)), hint("hide it"));
}

function styleControls(maps) {
  const set = (name, read) => (event) => {
    style[name] = read(event.target);
    repaint();
  };
  const heads = Math.min(...maps.map((target) => target.head_attention.length));
  const option = (value, label, chosen) => h("option", { value, selected: String(chosen) === String(value) }, label);
  return h(
    ".toolbar",
    {},
    h(
      "select",
      { "aria-label": "Heatmap style", onchange: set("smooth", (menu) => menu.value === "true") },
      option("true", "Smoothed", style.smooth),
      option("false", "7×7 cells", style.smooth),
    ),
    h(
      "select",
      { "aria-label": "Attention head", onchange: set("head", (menu) => (menu.value === "mean" ? "mean" : Number(menu.value))) },
      option("mean", "Mean of the heads", style.head),
      Array.from({ length: heads }, (_, head) => option(String(head), `Head ${head + 1}`, style.head)),
    ),
    h(
      "label.faint",
      {},
      "Opacity",
      h("input", { type: "range", min: 0, max: 1, step: 0.05, value: style.opacity, oninput: set("opacity", (slider) => slider.valueAsNumber) }),
    ),
    scale,
  );
}

function captionPanel(result, editable) {
  const title = result.caption_generated ? "Generated caption" : "Caption";
  if (!editable) return result.caption && h("", {}, h("h4", {}, title), h("p", {}, result.caption));
  const submit = () => trigger("submit", { caption: entry.value });
  const onkeydown = (event) => {
    if (event.key !== "Enter" || event.isComposing) return;
    event.preventDefault();
    submit();
  };
  const entry = h("textarea", { id: "caption", rows: 2, placeholder: "None. Describe the picture", onkeydown }, result.caption);
  const again = button("Analyse again", submit, { id: "recaption" });
  return h("", {}, h("h4.field-head", {}, h("label", { for: "caption" }, title), again), entry);
}

function answer(result, index) {
  const map = (target, place) => target.attention && heatmap(shown.picture, target, (cell) => pick(cell, place));
  return h(
    "section.answer",
    {},
    shown.results.length > 1 && h("h2", {}, result.model.name),
    h(".cards", {}, result.targets.map((target, place) => card(target, map(target, place)))),
    h(".facts", {}, captionPanel(result, index === 0), similarityPanel(result)),
    h("p.faint.method", {}, `Checkpoint: ${result.model.name}. ${result.model.method}`, index > 0 && ` Terms: ${result.model.terms}`),
  );
}

function compare(on) {
  if (on) fill(waiting, "Comparing… The first time may download its backbones.");
  trigger("expand", { on });
}

function actions() {
  const comparing = shown.results.length > 1;
  const saveAs = (kind) => button(kind.toUpperCase(), () => trigger("download", { kind, style }), { "aria-label": `Download ${kind.toUpperCase()}` });
  return h(
    ".toolbar.actions",
    {},
    h("span.faint", {}, "Download"),
    ["png", "svg", "pdf", "json"].map(saveAs),
    settings.canCompare &&
      button(comparing ? "Stop comparing" : "Compare checkpoints", () => compare(!comparing), { id: "compare" }),
    fill(waiting),
  );
}

function draw() {
  const focused = root.contains(document.activeElement) && document.activeElement.id;
  const [result] = shown.results;
  const maps = shown.results.flatMap((each) => each.targets).filter((target) => target.attention);
  if (maps.some((target) => style.head >= target.head_attention.length)) style.head = "mean";
  const said = result.targets.map((target) => `${nameOf(target)}: ${target.label}`).join(", ");
  fill(
    root,
    fill(problem),
    fill(announcer, said),
    shown.origin && h("p.faint", {}, shown.origin),
    markedTweet(result),
    maps.length > 0 && styleControls(maps),
    h(".answers", {}, shown.results.map(answer)),
    wordsFold,
    result.picture_used && effectsFold,
    actions(),
  );
  repaint();
  drawFolds();
  askEffects();
  if (focused) document.getElementById(focused)?.focus();
}

const announcer = h("p.unseen", { role: "status" });
fill(root, problem, h("p.empty", {}, "Paste a tweet and press Analyse, or try an example."));

listen((message) => {
  if (message.error) {
    fill(waiting);
    fill(problem, alertBox(message.error));
    problem.scrollIntoView({ block: "nearest" });
  } else if (message.effects) {
    if (message.cell && String(message.cell) !== String(picked)) return;
    effects = message.effects.map((effect, index) => ({ ...effects[index], ...effect }));
    drawFolds();
  } else {
    const compares = message.same && message.results.length !== shown.results.length;
    [shown, effects, asked] = [message, [], new Set()];
    if (!message.same) picked = null;
    draw();
    // On a narrow screen the results lie below the inputs.
    if (compares || (!message.same && root.getBoundingClientRect().top > innerHeight / 2)) root.scrollIntoView();
  }
});
