// The case-study view: the answer, whether it is up to date, and what can be done with it.

const shownProblem = () => (state.problem?.key === postKey() ? state.problem.message : null);

function statusLine() {
  const text = () => {
    if (state.run) return state.waiting ?? (uploads.size ? "Waiting for the upload…" : "Analysing…");
    if (!state.answer) return "";
    return isFresh() ? (state.saving?.text ?? state.post.origin ?? "") : "Out of date";
  };
  const stale = () => [Boolean(state.answer && !state.run && !isFresh())];
  return h(
    ".status",
    {},
    slot("span", () => [text()], (now) => now, { role: "status" }),
    slot("span", stale, (is) => is && button("Analyse again", analyse, { id: "refresh" })),
  );
}

async function download(kind) {
  const { key, result } = state.answer;
  const style = { ...state.style, head: state.style.head < headCount() ? state.style.head : "mean" };
  const explained = state.wordColours === "effect" && isJudged();
  const question = { kind, style, explained, comparing: shownResults().length > 1, any_language: state.post.anyLanguage };
  update({ saving: { text: `Preparing the ${kind.toUpperCase()}…` } });
  try {
    save(await askAbout("export", question));
    update({ saving: null });
  } catch (error) {
    update({ saving: state.answer.result === result ? { key, error: error.message } : null });
  }
}

function compare() {
  if (rivalAnswer()?.error) setDetail(detailId("analysis", { rival: true }), undefined);
  update({ comparing: !state.comparing, picked: state.picked?.rival ? null : state.picked });
  if (state.comparing && !isFresh()) analyse();
}

// A download holds what is on screen, so it waits for the other checkpoint's answer.
const canDownload = () => isFresh() && (!state.comparing || Boolean(rivalAnswer()));

function actions(answered, usable, comparing) {
  const saveAs = (kind) =>
    button(kind.toUpperCase(), () => download(kind), { id: `save-${kind}`, "aria-label": `Download ${kind.toUpperCase()}`, disabled: !usable });
  return (
    answered && [
      settings.canCompare && button(comparing ? "Stop comparing" : "Compare checkpoints", compare, { id: "compare" }),
      h(".toolbar", {}, h("span.faint", {}, "Download"), ["png", "svg", "pdf", "json"].map(saveAs)),
    ]
  );
}

const headCount = () => Math.min(...mappedTargets().map((target) => target.head_attention.length));

function menu(id, label, options, chosen, choose) {
  const onchange = ({ target }) => choose(options[target.selectedIndex][0]);
  return h("select", { id, "aria-label": label, onchange }, options.map(([value, name]) => h("option", { selected: value === chosen }, name)));
}

function heatmapControls() {
  const maps = mappedTargets();
  if (!maps.length) return null;
  const { smooth, head, opacity } = state.style;
  const set = (name) => (value) => update({ style: { ...state.style, [name]: value } });
  const heads = Array.from({ length: headCount() }, (_, index) => [index, `Head ${index + 1}`]);
  const oninput = ({ target }) => set("opacity")(target.valueAsNumber);
  const alike = shownResults().filter(({ targets }) => targets.every((target) => target.attention && headsAlike(target)));
  const whose = state.comparing ? ` in ${alike.map(({ model }) => model.name).join(" and ")}` : "";
  return h(
    ".toolbar",
    {},
    menu("heatmap-style", "Heatmap style", [[true, "Smoothed"], [false, "7×7 cells"]], smooth, set("smooth")),
    menu("head", "Attention head", [["mean", "Mean of the heads"], ...heads], head, set("head")),
    h("label.faint", {}, "Opacity", h("input", { type: "range", id: "opacity", min: 0, max: 1, step: 0.05, value: opacity, oninput })),
    slot(".scale.faint", () => [sharedTop()], colourBar),
    heads.length > 1 && alike.length > 0 && h("span.faint.alike", {}, `The heads hardly differ${whose} on this post.`),
  );
}

function wordControls() {
  const options = [["effect", "Words: effect on the label"], ["attention", "Words: attention"]];
  const key = (colours) => (colours === "effect" ? effectKey() : "Attention is where the model looked, not why it chose the label.");
  return h(
    ".toolbar",
    {},
    menu("word-colours", "Word colours", options, state.wordColours, (wordColours) => update({ wordColours })),
    slot("span.faint", () => [state.wordColours], key),
  );
}

// The caption or the writing: what the model made of these pictures, until the visitor edits it.
function editor(part, field, titles, placeholder) {
  const made = () => (answeredPost()?.[field] === null && state.answer.pictureIds === pictureIds() ? (state.answer.result[field] ?? "") : null);
  const onkeydown = (event) => {
    if (event.key !== "Enter" || event.isComposing || event.shiftKey) return;
    event.preventDefault();
    analyse();
  };
  const set = (text) => edit({ [part]: text === made() ? null : text });
  const reset = () => {
    edit({ [part]: null });
    analyse();
  };
  const head = (edited, present) => [
    h("label", { for: part }, titles[edited || !present ? 1 : 0]),
    edited && h(".toolbar", {}, button("Reset", reset, { "aria-label": `Reset the ${part}` }), button("Analyse again", analyse, { id: `again-${part}` })),
  ];
  const coming = () => state.post.pictures.length > 0 && state.post[part] === null && made() === null;
  const text = textField("textarea", { id: part, rows: 2, dir: "auto", onkeydown }, () => state.post[part] ?? made() ?? "", set);
  const node = h(
    ".editor",
    {},
    slot("h4.field-head", () => [state.post[part] !== null, Boolean(made())], head),
    text,
  );
  return bind(node, () => [coming()], (is) => (text.placeholder = is ? "Comes with the next answer" : placeholder));
}

function editors() {
  const writing = () => [settings.readsWriting && (state.post.pictures.length > 0 || state.post.writing !== null)];
  return [
    editor("caption", "caption", ["Generated caption", "Caption"], "None. Describe the picture"),
    slot("", writing, (shown) => shown && editor("writing", "picture_text", ["Writing read in the picture", "Writing in the picture"], "None. Type what it says")),
  ];
}

function languageNote(result) {
  const name = new Intl.DisplayNames("en", { type: "language" }).of(result.language);
  const note = `This post seems to be in ${name}, and the model reads only English.`;
  const judge = button("Judge it anyway", () => edit({ anyLanguage: true }), { id: "any-language" });
  return h("p.toolbar.language", {}, note, isJudged() ? " Do not rely on its labels." : judge);
}

function section(result, rival) {
  const told = (title, text) => text && h(".answered", {}, h("h4", {}, title), h("p", { dir: "auto" }, text));
  const read = rival
    ? [told(result.caption_generated ? "Generated caption" : "Caption", result.caption), told("Writing in the picture", result.picture_text)]
    : editors();
  return [
    h(
      ".answered.stack",
      {},
      state.comparing && [h("h2", {}, result.model.name), markedTweet(result)],
      h(".cards", {}, result.targets.map((target, index) => card(result, target, { rival, target: index }))),
    ),
    h(".facts", {}, read, h(".answered", {}, similarityPanel(result))),
    h(
      ".answered.stack",
      {},
      result.notes.map((note) => h("p.note", {}, note)),
      result.picture_used && isJudged() && pictureEffects(result, rival),
      h("p.faint.method", {}, `Checkpoint: ${result.model.name}. ${result.model.method}`, rival && ` Terms: ${result.model.terms}`),
    ),
  ];
}

function answerView(result, comparing, judged) {
  if (!result) {
    const described = state.post.caption !== null || state.post.writing !== null;
    return [h("p.empty", {}, "Paste a tweet and press Analyse, or try an example."), described && h(".facts", {}, editors())];
  }
  const waiting = "Comparing… The first time may download the other checkpoint's backbones.";
  const controls = () => judged && [heatmapControls(), wordControls()];
  return [
    !comparing && h(".answered", {}, markedTweet(result)),
    result.language !== "en" && h(".answered", {}, languageNote(result)),
    slot(".answered.controls", () => [shownResults()[1]], controls),
    h(
      ".answers",
      {},
      h("section.answer", {}, section(result, false)),
      comparing && detailSlot("section.answer", "analysis", { rival: true }, waiting, (found) => section(found.result, true)),
    ),
  ];
}

function view() {
  const labelOf = (target) => (isJudged() ? target.label : settings.notEnglish);
  const announced = (result) => result?.targets.map((target) => `${nameOf(target)}: ${labelOf(target)}`).join(", ");
  const error = () => shownProblem() ?? (state.saving?.key === postKey() ? state.saving.error : null);
  const node = h(
    ".view",
    { id: "view" },
    h(".view-head", {}, statusLine(), slot(".toolbar.actions", () => [Boolean(state.answer), canDownload(), state.comparing], actions)),
    slot(".problem", () => [error()], (message) => message && alertBox(message)),
    slot("p.unseen", () => [state.answer?.result, isJudged()], announced, { role: "status" }),
    slot(".stack", () => [state.answer?.result, state.comparing, isJudged()], answerView),
  );
  const mark = (answered, fresh, busy) => {
    node.classList.toggle("stale", answered && !fresh);
    node.classList.toggle("blank", !answered && !busy);
    node.ariaBusy = String(busy);
  };
  return bind(node, () => [Boolean(state.answer), isFresh(), Boolean(state.run)], mark);
}

// On a narrow screen the answer lies below the form.
function showAnswer() {
  const node = document.getElementById("view");
  const { top } = node.getBoundingClientRect();
  if (top > innerHeight / 2 || (state.problem && top < 0)) node.scrollIntoView();
}
