// The form, and the start of the tab. Nothing above Analyse changes its height, so the button stays put.

function textField(tag, attributes, read, write) {
  const node = h(tag, { ...attributes, oninput: () => write(node.value.toWellFormed()) });
  return bind(node, () => [read()], (text) => node.value === text || (node.value = text));
}

function tweetField() {
  const attributes = { id: "tweet-text", rows: 4, placeholder: "Paste a tweet", dir: "auto" };
  return h(
    ".field",
    { id: "tweet" },
    h("label.field-head", { for: "tweet-text" }, "Tweet"),
    textField("textarea", attributes, () => state.post.text, setText),
  );
}

function exampleShelf() {
  const example = ({ title, picture, post }) =>
    h("button.example", { type: "button", onclick: () => open(post) }, h("img", { src: picture, alt: "", draggable: "false" }), h("span", {}, title));
  return h(".stack", { id: "examples" }, h(".field-head", {}, "Examples"), h(".shelf", {}, settings.examples.map(example)));
}

// A reload returns to the tab that was open, where a table's run may be waiting to be followed.
function keepTab() {
  const tabs = () => [...document.querySelectorAll("button[role=tab]")];
  const kept = tabStorage.read("tab");
  tabs().find((tab) => tab.dataset.tabId === kept)?.click();
  document.addEventListener("visibilitychange", () => tabStorage.write("tab", tabs().find((tab) => tab.ariaSelected === "true").dataset.tabId));
}

const askAgain = restore();
fill(
  root,
  h(
    ".post",
    {},
    h(
      ".stack.form",
      {},
      tweetField(),
      pictureField(),
      targetField(),
      h("button.primary", { type: "button", id: "analyse", onclick: analyse }, "Analyse"),
      exampleShelf(),
    ),
    view(),
  ),
);

root.addEventListener("keydown", (event) => {
  const submits = event.key === "Enter" && (event.shiftKey || event.ctrlKey || event.metaKey);
  if (!submits || event.isComposing || !isTextField(event.target)) return;
  event.preventDefault();
  analyse();
});
document.addEventListener("keydown", ({ key }) => key === "Escape" && state.picked && update({ picked: null }));
document.addEventListener("itmsc-open-post", ({ detail: post }) => {
  document.getElementById("post-tab-button").click();
  scrollTo(0, 0);
  open(post);
});
takeDropsAndPastes();
keepTab();

loadPictures();
if (askAgain) analyse();
else if (!chipsFit()) refreshTargets();
followUp();
