// Shared by every widget. Gradio supplies `element`, and `widgets.py` supplies `settings`.

const LABELS = ["negative", "neutral", "positive"];

// Builds an element. Strings among the children become text nodes, never markup.
function h(selector = "", attributes = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  const node = document.createElement(tag || "div");
  node.classList.add(...classes);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else if (value !== false && value != null) node.setAttribute(name, value === true ? "" : value);
  }
  return fill(node, ...children);
}

function fill(node, ...children) {
  const shown = children.flat(Infinity).filter((child) => child || child === 0);
  node.replaceChildren(...shown);
  return node;
}

const button = (label, onclick, attributes = {}) =>
  h("button.plain", { type: "button", onclick, ...attributes }, label);
const percent = (share) => `${Math.round(100 * share)}%`;
const alertBox = (text) => h("p.alert", { role: "alert" }, text);
const verdict = (label) => h(`span.verdict.${label}`, {}, `${settings.signs[label]} ${label}`);

// Gradio redraws `element` whenever a prop changes, so the widget lives beside it.
const root = h(".itmsc");
element.after(root);

function save({ name, base64 }) {
  const bytes = Uint8Array.from(atob(base64), (character) => character.charCodeAt(0));
  const href = URL.createObjectURL(new Blob([bytes]));
  h("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60000);
}

// Fills the One post form with what `posts.for_form` made, turns to it and analyses it.
const openPost = (post) => document.dispatchEvent(new CustomEvent("itmsc-open-post", { detail: post }));

// Calls `update` now, and again at each `redraw` that finds one of `inputs()` to be another value.
function bind(node, inputs, update) {
  let last = null;
  node.dataset.bound = "";
  node.refresh = () => {
    const now = inputs();
    if (last && now.every((value, index) => value === last[index])) return;
    last = now;
    update(...now);
  };
  node.refresh();
  return node;
}

// An element whose children follow `inputs()`. It is left alone otherwise, so no click is lost.
function slot(selector, inputs, children, attributes = {}) {
  const node = h(selector, attributes);
  return bind(node, inputs, (...now) => fill(node, children(...now)));
}

function redraw() {
  const focused = root.contains(document.activeElement) && document.activeElement;
  for (const node of root.querySelectorAll("[data-bound]")) if (root.contains(node)) node.refresh();
  if (!focused || focused === document.activeElement) return;
  const redrawn = document.getElementById(focused.id);
  redrawn?.focus({ preventScroll: true });
  if (focused.selectionStart != null && redrawn?.value === focused.value) redrawn.setSelectionRange(focused.selectionStart, focused.selectionEnd);
}
