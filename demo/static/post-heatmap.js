// Paints attention over a picture. Changing the style only repaints; it never asks the server.

const GRID = 7;
const HEADS_ALIKE = 0.1; // the most weight that a head may place unlike the mean

function weightsOf(target) {
  return target.head_attention?.[state.style.head] ?? target.attention;
}

const mappedTargets = () => shownResults().flatMap((result) => result.targets).filter((target) => target.attention);

function sharedTop() {
  return Math.max(settings.lowestTop, ...mappedTargets().map((target) => Math.max(...weightsOf(target).flat())));
}

function headsAlike(target) {
  const mean = target.attention.flat();
  const moved = (head) => head.flat().reduce((sum, weight, cell) => sum + Math.abs(weight - mean[cell]), 0) / 2;
  return target.head_attention.every((head) => moved(head) < HEADS_ALIKE);
}

// Linear between the cells' centres, as OpenCV resizes the figure's.
function between(weights, y, x) {
  const [row, column] = [y, x].map((at) => Math.min(GRID - 2, Math.max(0, Math.floor(at))));
  const [down, across] = [y - row, x - column].map((part) => Math.min(1, Math.max(0, part)));
  const along = (line) => line[column] * (1 - across) + line[column + 1] * across;
  return along(weights[row]) * (1 - down) + along(weights[row + 1]) * down;
}

function paint(canvas, weights, top) {
  const { style } = state;
  const side = style.smooth ? 10 * GRID : GRID;
  const pixels = new ImageData(side, side);
  const place = (index) => ((index + 0.5) * GRID) / side - 0.5;
  for (let y = 0; y < side; y++) {
    for (let x = 0; x < side; x++) {
      const level = Math.min(255, Math.round((255 * between(weights, place(y), place(x))) / top));
      pixels.data.set([...settings.colours[level], 255], 4 * (y * side + x));
    }
  }
  canvas.width = canvas.height = side;
  canvas.getContext("2d").putImageData(pixels, 0, 0);
  canvas.style.opacity = style.opacity;
  canvas.style.imageRendering = style.smooth ? "auto" : "pixelated";
}

// One tab stop; the arrow keys move between cells, and Enter picks one.
function heatmap(picture, target, { id, label, picked, pick }) {
  const canvas = h("canvas");
  const cellAt = (index) => [Math.floor(index / GRID), index % GRID];
  const cells = Array.from({ length: GRID * GRID }, (_, index) =>
    h("button", { type: "button", id: `${id}-${index}`, tabindex: index ? -1 : 0, onclick: () => pick(cellAt(index)) }),
  );
  const onkeydown = (event) => {
    const step = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -GRID, ArrowDown: GRID }[event.key];
    if (step) event.preventDefault();
    if (step) cells[cells.indexOf(event.target) + step]?.focus();
  };
  const onfocusin = (event) => cells.forEach((cell) => (cell.tabIndex = cell === event.target ? 0 : -1));
  const grid = h(".cells", { role: "group", "aria-label": label, onkeydown, onfocusin }, cells);
  const node = h(".heatmap", {}, h("img", { src: picture, alt: "The post's picture" }), canvas, grid);
  const repaint = (top, _, cell) => {
    const weights = weightsOf(target);
    paint(canvas, weights, top);
    weights.flat().forEach((weight, index) => {
      cells[index].dataset.weight = weight.toFixed(3);
      cells[index].ariaLabel = `${cellName(cellAt(index))}: ${weight.toFixed(3)}`;
      cells[index].ariaPressed = String(String(cell) === String(cellAt(index)));
    });
  };
  return bind(node, () => [sharedTop(), state.style, picked()], repaint);
}

const cellName = ([row, column]) => `Row ${row + 1}, column ${column + 1}`;

function colourBar(top) {
  const stops = settings.colours.filter((_, level) => level % 15 === 0).map((rgb) => `rgb(${rgb})`);
  const even = 1 / GRID ** 2;
  return [
    h("span", {}, "0"),
    h("span.ramp", { style: `background: linear-gradient(to right, ${stops})` }),
    h("span.top", {}, top.toFixed(3)),
    h("span", {}, `weight of a cell (even is ${even.toFixed(3)})`),
  ];
}
