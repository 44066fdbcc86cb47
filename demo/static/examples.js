// One button an example.

const shelf = settings.examples.map(({ title, picture }, index) =>
  h(
    "button.example",
    { type: "button", onclick: () => trigger("select", { index }) },
    h("img", { src: picture, alt: "" }),
    h("span", {}, title),
  ),
);
fill(root, h(".field-head", {}, "Examples"), h(".shelf", {}, shelf));
