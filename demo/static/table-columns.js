// What was read from a table: a menu for each role, beside the first rows.

const ROLE_NAMES = { text: "Text", target: "Target", image: "Picture", caption: "Caption", picture_text: "Writing", date: "Date" };
const MOST_PICTURES = 4;
const ENCODINGS = [
  ["", "Detect it"],
  ["utf-8", "UTF-8"],
  ["utf-16-le", "UTF-16"],
  ["cp1252", "Western (Windows)"],
  ["mac-roman", "Western (Mac)"],
  ["cp1250", "Central European"],
  ["cp1251", "Cyrillic"],
  ["cp1254", "Turkish"],
  ["cp932", "Japanese"],
  ["gb18030", "Chinese, simplified"],
  ["big5", "Chinese, traditional"],
  ["cp949", "Korean"],
];

function menu(id, label, options, value, onpick) {
  const items = options.map(([each, name]) => h("option", { value: each, selected: each === value }, name));
  const select = h("select", { id, "aria-label": label, onchange: () => onpick(select.value) }, items);
  return h("label.menu", {}, h("span.faint", {}, label), select);
}

// Redraws part of the page without taking the keyboard's focus from it.
function refill(node, ...children) {
  const focused = node.contains(document.activeElement) && document.activeElement.id;
  fill(node, ...children);
  if (focused) document.getElementById(focused)?.focus();
}

function roleMenus({ columns, roles }, choose) {
  const options = [["", "None"], ...columns.map((name) => [name, name])];
  const pictures = Object.keys(roles).filter((role) => role.startsWith("image")).map((role) => roles[role]);
  const pictureMenu = (name, place) =>
    menu(`role-image-${place}`, place ? `Picture ${place + 1} column` : "Picture column", options, name, (picked) =>
      choose("image", [...new Set([...pictures, ""].with(place, picked))].filter(Boolean).join(",")),
    );
  return Object.entries(ROLE_NAMES).map(([role, label]) =>
    role === "image"
      ? [...pictures, ""].slice(0, MOST_PICTURES).map(pictureMenu)
      : menu(`role-${role}`, `${label} column`, options, roles[role] ?? "", (picked) => choose(role, picked)),
  );
}

function columnsPanel(preview, encoding, choose, setEncoding) {
  const heading = (name) => h(name === preview.roles.text ? "th.chosen" : "th", {}, name);
  const line = (cells) => h("tr", {}, cells.map((cell) => h("td", {}, cell)));
  return [
    !preview.roles.text && alertBox("Choose the column that holds the posts' text."),
    h(".menus", {}, roleMenus(preview, choose), preview.isText && menu("table-encoding", "Encoding", ENCODINGS, encoding, setEncoding)),
    h(
      ".preview",
      { tabindex: 0, role: "region", "aria-label": "The first rows" },
      h("table", {}, h("thead", {}, h("tr", {}, preview.shown.map(heading))), h("tbody", {}, preview.rows.map(line))),
    ),
    h("div", {}, preview.description.map((sentence) => h("p.faint", {}, sentence))),
  ];
}
