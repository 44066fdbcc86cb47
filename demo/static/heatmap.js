// Paints attention over a picture. Changing the style only repaints; it never asks the server.

const GRID = 7;
const style = { ...settings.style };

function weightsOf(target) {
  return (style.head === "mean" ? target.attention : target.head_attention?.[style.head]) ?? null;
}

function sharedTop(results) {
  const maps = results.flatMap((result) => result.targets.map(weightsOf)).filter(Boolean);
  return Math.max(settings.lowestTop, ...maps.flat(2));
}

// Linear between the cells' centres, as OpenCV resizes the figure's.
function between(weights, y, x) {
  const [row, column] = [y, x].map((at) => Math.min(GRID - 2, Math.max(0, Math.floor(at))));
  const [down, across] = [y - row, x - column].map((part) => Math.min(1, Math.max(0, part)));
  const along = (line) => line[column] * (1 - across) + line[column + 1] * across;
  return along(weights[row]) * (1 - down) + along(weights[row + 1]) * down;
}

function paint(canvas, weights, top) {
  const side = style.smooth ? 10 * GRID : GRID;
  const pixels = new ImageData(side, side);
  const place = (index) => ((index + 0.5) * GRID) / side - 0.5;
  for (let y = 0; y < side; y++) {
    for (let x = 0; x < side; x++) {
      const level = Math.round((255 * between(weights, place(y), place(x))) / top);
      pixels.data.set([...settings.colours[level], 255], 4 * (y * side + x));
    }
  }
  canvas.width = canvas.height = side;
  canvas.getContext("2d").putImageData(pixels, 0, 0);
  canvas.style.opacity = style.opacity;
  canvas.style.imageRendering = style.smooth ? "auto" : "pixelated";
}

// One tab stop; the arrow keys move between cells, and Enter picks one.
function heatmap(picture, target, pick) {
  const canvas = h("canvas");
  const cells = Array.from({ length: GRID * GRID }, (_, index) =>
    h("button", {
      type: "button",
      tabindex: index ? -1 : 0,
      onclick: () => pick([Math.floor(index / GRID), index % GRID]),
    }),
  );
  const onkeydown = (event) => {
    const step = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -GRID, ArrowDown: GRID }[event.key];
    const next = step && cells[cells.indexOf(event.target) + step];
    if (step) event.preventDefault();
    if (!next) return;
    for (const cell of cells) cell.tabIndex = cell === next ? 0 : -1;
    next.focus();
  };
  const grid = h(".cells", { role: "group", "aria-label": `Attention for ${target.text}`, onkeydown }, cells);
  const node = h(".heatmap", {}, h("img", { src: picture, alt: "The post's picture" }), canvas, grid);
  node.repaint = (top, picked) => {
    const weights = weightsOf(target);
    paint(canvas, weights, top);
    weights.flat().forEach((weight, index) => {
      const [row, column] = [Math.floor(index / GRID), index % GRID];
      cells[index].dataset.weight = weight.toFixed(3);
      cells[index].ariaLabel = `Row ${row + 1}, column ${column + 1}: ${weight.toFixed(3)}`;
      cells[index].ariaPressed = String(picked?.[0] === row && picked?.[1] === column);
    });
  };
  return node;
}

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
