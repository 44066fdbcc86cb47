// The parts of the case-study view. Each takes plain results and returns elements.

const nameOf = (target) => (target.whole_post ? "Whole post" : target.text);

function markedTweet(result) {
  const characters = [...result.text]; // spans count code points, as Python does
  const slice = (start, end) => characters.slice(start, end).join("");
  const parts = [];
  let done = 0;
  for (const target of [...result.targets].sort((a, b) => a.span[0] - b.span[0])) {
    const [start, end] = target.span;
    if (start < done || target.whole_post) continue;
    const sign = h("span.sign", { role: "img", "aria-label": target.label }, settings.signs[target.label]);
    parts.push(slice(done, start), h(`mark.${target.label}`, {}, target.text, sign));
    done = end;
  }
  return h("blockquote.tweet", { dir: "auto", tabindex: characters.length > 400 && 0 }, parts, slice(done));
}

function probabilityBars(probabilities) {
  const row = (label) => [
    h("span", {}, label),
    h("span.track", {}, h(`span.${label}`, { style: `width: ${100 * probabilities[label]}%` })),
    h("span.number", {}, percent(probabilities[label])),
  ];
  return h(".bars", {}, LABELS.map(row));
}

function card(target, map) {
  const seen = target.in_picture == null ? [] : [`Chance that it is in the picture: ${percent(target.in_picture)}.`];
  return h(
    "article.card",
    {},
    h("header", {}, h("h3", {}, nameOf(target)), verdict(target.label)),
    map && h(".frame", {}, map, target.in_picture != null && target.in_picture < 0.5 && h("span.absent", {}, "Not found in the picture")),
    probabilityBars(target.probabilities),
    h("p.faint", {}, [...target.notes, ...seen].join(" ")),
  );
}

function similarityPanel(result) {
  if (result.similarity == null) return null;
  const parts = [
    ["tweet and picture", result.picture_cosine],
    ["tweet and caption", result.caption_cosine],
  ].filter(([, cosine]) => cosine != null);
  const cosines = parts.map(([name, cosine]) => `${name} ${cosine.toFixed(2)}`).join(", ");
  return h(
    ".similarity",
    {},
    h("h4", {}, "Similarity ", h("strong", {}, result.similarity.toFixed(2))),
    h("p.faint", {}, `${result.similarity_note} Cosines: ${cosines}.`),
  );
}

function wordStrip(words, weights) {
  // A floor under the scale keeps nearly even attention looking even.
  const top = Math.max(3 / Math.max(words.length, 1), ...weights);
  const strip = words.map((word, index) => [
    !word.span && words[index - 1]?.span && h("span.faint.divider", {}, "caption:"),
    h(
      "span.word",
      { style: `--share: ${weights[index] / top}` },
      word.text,
      h("small", {}, weights[index].toFixed(2)),
    ),
  ]);
  const rest = 1 - weights.reduce((sum, weight) => sum + weight, 0);
  return h("p.words", {}, strip, h("span.faint.divider", {}, `marks and separators: ${rest.toFixed(2)}`));
}

const cellName = ([row, column]) => `row ${row + 1}, column ${column + 1}`;

function wordsPanel(target, cell) {
  const cellWords = cell && target.cell_word_attention?.[cell[0]][cell[1]];
  return [
    target.word_attention && [h("h4", {}, `${nameOf(target)} looks at (Eq. 7)`), wordStrip(target.words, target.word_attention)],
    cellWords && [h("h4", {}, `The cell at ${cellName(cell)} looks at (Eq. 8)`), wordStrip(target.words, cellWords)],
  ];
}

function effectsPanel(target, effects, cell) {
  const rows = [
    ["With the picture", { ...target, summary: "" }],
    ["Without picture or caption", effects?.without],
    [`${settings.hottest} hottest cells hidden`, effects?.hottest],
    [cell && `Cell at ${cellName(cell)} hidden`, effects?.cell],
  ].filter(([name, effect]) => name && effect);
  const line = ([name, effect]) =>
    h(
      "li",
      {},
      h("span", {}, name),
      h("span", {}, verdict(effect.label), ` ${(100 * effect.probabilities[effect.label]).toFixed(1)}%`),
      h("span.faint", {}, effect.summary),
    );
  return [h("h4", {}, nameOf(target)), h("ul.effects", {}, rows.map(line))];
}
