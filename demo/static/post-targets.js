// The target picker. The server carries the chips from one version of the tweet to the next.

const TYPING_MILLISECONDS = 150;

let refreshing = null; // { controller, promise, typed }
let typingTimer = null;

const chipsFit = () => state.post.choices.text === state.post.text;
const targetsPending = () => !chipsFit() || Boolean(state.post.typed.trim()) || Boolean(refreshing?.typed);

function stopTargets() {
  clearTimeout(typingTimer);
  refreshing?.controller.abort();
  refreshing = null;
}

// `typed` stays in its field until its chips have come, so a reload or a newer question keeps it.
function refreshTargets(typed = refreshing?.typed ?? "") {
  stopTargets();
  const controller = new AbortController();
  const { text, choices } = state.post;
  const onwait = (waiting) => state.run && update({ waiting });
  const work = async () => {
    const found = await ask("targets", { text, before: choices, typed }, { signal: controller.signal, onwait });
    controller.signal.throwIfAborted();
    const now = state.post;
    const rest = now.typed.startsWith(typed) ? now.typed.slice(typed.length) : now.typed;
    const newTweet = !found.same_tweet && { anyLanguage: false, ...(!now.pictures.length && { caption: null, writing: null }) };
    const notices = { ...state.notices, targets: found.refused ? tooManyTargets : null };
    refreshing = null;
    edit({ choices: found.choices, mentions: found.mentions, typed: rest, ...newTweet }, { notices });
  };
  const promise = work().catch((error) => {
    if (controller.signal.aborted) return;
    refreshing = null;
    notify("targets", error.message);
    return error;
  });
  refreshing = { controller, promise, typed };
}

async function targetsReady() {
  if (!targetsPending()) return;
  refreshTargets(state.post.typed);
  const error = await refreshing.promise;
  if (error) throw error;
}

function setText(text) {
  edit({ text, origin: null });
  clearTimeout(typingTimer);
  typingTimer = setTimeout(() => refreshTargets(), TYPING_MILLISECONDS);
}

const tooManyTargets = `A post holds ${settings.mostTargets} targets at most.`;

function setChips(chips) {
  if (chips.filter((chip) => chip.on).length > settings.mostTargets) {
    return edit({ choices: { ...state.post.choices } }, { notices: { ...state.notices, targets: tooManyTargets } });
  }
  chips.sort((a, b) => (a.span?.[0] ?? -1) - (b.span?.[0] ?? -1));
  edit({ choices: { ...state.post.choices, chips } }, { notices: { ...state.notices, targets: null } });
  if (refreshing) refreshTargets();
}

function toggle(chip) {
  const { chips } = state.post.choices;
  const others = chips.filter((each) => each !== chip);
  const spare = !chip.span || others.some((each) => each.on && each.text === chip.text);
  setChips(chip.on && spare ? others : [...others, { ...chip, on: !chip.on, own: true }]);
}

function mentionMenu(chip, id, mentions) {
  const at = (span) => (each) => String(each.span) === String(span);
  const onchange = ({ target: { selectedIndex } }) => {
    const spans = (mentions[selectedIndex] ? [mentions[selectedIndex]] : mentions).map(({ span }) => span);
    const others = state.post.choices.chips.filter((each) => each !== chip && !spans.some((span) => at(span)(each)));
    setChips([...others, ...spans.map((span) => ({ ...chip, span, own: true }))]);
  };
  const option = (mention, index) =>
    h("option", { selected: at(chip.span)(mention) }, `${index + 1} of ${mentions.length}: …${mention.context}…`);
  const all = h("option", {}, mentions.length === 2 ? "Both mentions" : `All ${mentions.length} mentions`);
  const shown = `${mentions.findIndex(at(chip.span)) + 1} of ${mentions.length} ▾`;
  const menu = h("select", { id, "aria-label": `Which mention of ${chip.text}`, onchange }, mentions.map(option), all);
  return h("span.mention", {}, h("span", { "aria-hidden": "true" }, shown), menu);
}

function chipList({ text, chips }, repeated, notice) {
  const mentions = new Map(repeated);
  const item = (chip, index) => {
    const found = chip.span || (index === 0 && text.includes(settings.placeholder));
    const face = chip.on ? `${chip.text}${found ? "" : " (not in the tweet)"} ×` : `+ ${chip.text}`;
    const attributes = { type: "button", id: `chip-${index}`, "aria-pressed": String(chip.on), "aria-label": chip.text };
    return h(
      `li.chip.${chip.on ? "on" : "off"}.${found ? "found" : "missing"}`,
      {},
      h("button", { ...attributes, onclick: () => toggle(chip) }, face),
      chip.on && chip.span && mentions.has(chip.text) && mentionMenu(chip, `mention-${index}`, mentions.get(chip.text)),
    );
  };
  const hint = text.includes(settings.placeholder)
    ? `Add the target that ${settings.placeholder} stands for.`
    : "Suggested as you type. With none, the whole post is judged.";
  return [chips.map(item), !notice && !chips.some((chip) => chip.on) && h("li.faint", {}, hint)];
}

function targetField() {
  const onkeydown = (event) => {
    if (event.key === "Enter" && !event.isComposing && !event.shiftKey) refreshTargets(state.post.typed);
  };
  const attributes = { type: "text", id: "add-target", placeholder: "Add a target and press Enter", enterkeyhint: "enter", onkeydown };
  const count = () => [judgedChips().length];
  return h(
    ".field",
    { id: "targets" },
    h(".field-head", {}, h("label", { for: "add-target" }, "Targets"), slot("span.faint", count, (n) => n > 1 && `${n} chosen`)),
    slot("ul.chips", () => [state.post.choices, state.post.mentions, state.notices.targets], chipList, { "aria-label": "Targets" }),
    textField("input", attributes, () => state.post.typed, (typed) => edit({ typed }, { notices: {} })),
    slot(".notice", () => [state.notices.targets], (message) => message && alertBox(message)),
  );
}
