// The target picker. It keeps the visitor's choices; the server answers with the chips to show.

const fresh = () => ({ typed: [], off: [], mention: {}, only_typed: false });
let choices = fresh();
let chips = [];
let borrowed = false; // the typed targets came from an example

const list = h("ul.chips", { "aria-label": "Targets" });
const entry = h("input", {
  type: "text",
  id: "add-target",
  placeholder: "Add a target and press Enter",
  onkeydown: (event) => event.key === "Enter" && !event.isComposing && addTyped(),
  onblur: addTyped,
});
fill(root, h(".field", {}, h("label.field-head", { for: "add-target" }, "Targets"), list, entry));

function changed() {
  props.value = structuredClone(choices);
  trigger("input");
}

function addTyped() {
  const text = entry.value.trim();
  entry.value = "";
  if (!text || choices.typed.includes(text)) return;
  choices.typed.push(text);
  changed();
}

function toggle(chip) {
  const others = (names) => names.filter((name) => name !== chip.text);
  choices.typed = others(choices.typed);
  choices.off = others(choices.off);
  if (chip.on) choices.off.push(chip.text);
  else if (choices.only_typed) choices.typed.push(chip.text);
  chip.on = !chip.on;
  draw();
  changed();
}

function mentionMenu(chip) {
  const onchange = (event) => {
    choices.mention[chip.text] = event.target.selectedIndex;
    changed();
  };
  const options = chip.mentions.map((context, index) =>
    h("option", { selected: index === chip.chosen }, `${index + 1} of ${chip.mentions.length}: …${context}…`),
  );
  return h("select", { "aria-label": `Which mention of ${chip.text}`, onchange }, options);
}

function draw() {
  const focused = list.contains(document.activeElement) && document.activeElement.ariaLabel;
  const items = chips.map((chip) =>
    h(
      `li.chip.${chip.on ? "on" : "off"}.${chip.found ? "found" : "missing"}`,
      {},
      h(
        "button",
        { type: "button", "aria-pressed": String(chip.on), "aria-label": chip.text, onclick: () => toggle(chip) },
        chip.on ? `${chip.text}${chip.found ? "" : " (not in the tweet)"} ×` : `+ ${chip.text}`,
      ),
      chip.on && chip.mentions.length > 1 && mentionMenu(chip),
    ),
  );
  const none = !chips.some((chip) => chip.on);
  fill(list, items, none && h("li.faint", {}, "Suggested as you type. With none, the whole post is judged."));
  if (focused) ([...list.querySelectorAll("[aria-label]")].find((n) => n.ariaLabel === focused) ?? entry).focus();
}

// An example's targets do not outlive its tweet.
document.addEventListener(
  "input",
  (event) => {
    if (!borrowed || !event.target.closest("#tweet")) return;
    const text = event.target.value.toLowerCase();
    choices.typed = choices.typed.filter((name) => text.includes(name.toLowerCase()));
    borrowed = choices.only_typed = choices.typed.length > 0;
    props.value = structuredClone(choices);
  },
  true,
);

draw();
listen((message) => {
  if (message.choices) {
    choices = message.choices;
    borrowed = true;
    changed();
  }
  chips = message.chips;
  draw();
});
