// One target's card. `place` is { rival, target }: which checkpoint, and which of its targets.

const tenths = (share) => `${(100 * share).toFixed(1)}%`;
const prediction = (label, probabilities) => [verdict(label), ` ${tenths(probabilities[label])}`];
const pickedAt = ({ rival, target }) => (state.picked?.rival === rival && state.picked.target === target ? state.picked.cell : null);
const similaritiesDiffer = (result) => new Set(result.targets.map(({ similarity }) => similarity?.toFixed(2))).size > 1;

function probabilityBars(probabilities) {
  const row = (label) => [
    h("span", {}, label),
    h("span.track", {}, h(`span.${label}`, { style: `width: ${100 * probabilities[label]}%` })),
    h("span.number", {}, percent(probabilities[label])),
  ];
  return h(".bars", {}, LABELS.map(row));
}

// Opens beside the picked cell, on the side that has more room.
function cellAnswer(result, target, place, cell) {
  const [row, column] = cell;
  const side = row < 4 ? `top: calc(${row + 1} * 100% / ${GRID} + 4px)` : `bottom: calc(${GRID - row} * 100% / ${GRID} + 4px)`;
  const weights = target.cell_word_attention?.[row][column];
  const words = weights && strongest(target.words, weights).map(([word, weight]) => `${listedWord(word)} ${weight.toFixed(2)}`);
  const hidden = (effect) => ["With it hidden: ", prediction(effect.label, effect.probabilities), h("p.faint", {}, effect.summary)];
  return h(
    ".cell-answer",
    { role: "status", style: `${side}; --across: ${column / (GRID - 1)}` },
    h("button.remove", { type: "button", "aria-label": "Unpick the cell", onclick: () => update({ picked: null }) }, "×"),
    h("h4", {}, `${cellName(cell)}: weight ${weightsOf(target)[row][column].toFixed(3)}`),
    state.comparing && h("p.faint", {}, result.model.name),
    words?.length > 0 && h("p", {}, `Its attention (Eq. 8): ${words.join(", ")}`),
    detailSlot("", "hidden", { ...place, cell }, "Hiding it…", hidden),
  );
}

function pictureFrame(result, target, place) {
  const picked = () => pickedAt(place);
  const pick = (cell) => update({ picked: String(cell) === String(picked()) ? null : { ...place, cell } });
  const label = `Attention for ${target.text}, by ${result.model.name}`;
  return h(
    ".frame",
    {},
    heatmap(state.answer.picture, target, { id: `cell-${Number(place.rival)}-${place.target}`, label, picked, pick }),
    target.in_picture != null && target.in_picture < 0.5 && h("span.absent", {}, "Not found in the picture"),
    slot(".beside", () => [picked(), state.style.head], (cell) => cell && cellAnswer(result, target, place, cell)),
  );
}

function pictureVerdict(target, { label_without_picture: alone, picture_verdict: verdict }) {
  if (!verdict) return null;
  return alone === target.label ? h("p.faint", {}, verdict) : h("p.decided", {}, h("strong", {}, verdict));
}

function explanation(result, target, place) {
  const found = () => detail("explanation", place)?.value;
  const words = (explained, colours, cell) => {
    if (colours === "effect") return effectWords(result, target, explained?.word_effects);
    if (!target.word_attention) return h("p.faint", {}, "This checkpoint has no attention over words.");
    const cellWords = cell && target.cell_word_attention?.[cell[0]][cell[1]];
    return [
      h("h4", {}, "The target's attention (Eq. 7)"),
      attentionWords(target.words, target.word_attention),
      cellWords && [h("h4", {}, "The picked cell's attention (Eq. 8)"), attentionWords(target.words, cellWords)],
    ];
  };
  const summary = (explained) => [
    h("p.faint.summary", {}, effectSummary(target, explained.word_effects)),
    pictureVerdict(target, explained),
  ];
  const status = (coming) =>
    coming
      ? detailSlot("", "explanation", place, "Measuring each word's effect…", summary)
      : button("Explain this label", () => requestDetails(["explanation", place]));
  return [
    slot(".read", () => [found(), state.wordColours, state.wordColours === "attention" && pickedAt(place)], words),
    slot(".why", () => [place.target < settings.explained || Boolean(found()) || isRequested("explanation", place)], status),
  ];
}

function card(result, target, place) {
  const heading = (label) => h("header", {}, h("h3", {}, nameOf(target)), label);
  if (!isJudged()) return h("article.card", {}, heading(h("span.verdict.neutral", {}, settings.notEnglish)));
  const facts = [
    ...target.notes,
    target.in_picture != null && `Chance that it is in the picture: ${percent(target.in_picture)}.`,
    similaritiesDiffer(result) && `Similarity ${target.similarity.toFixed(2)}${result.picture_used ? `, gate ${percent(target.gate)}` : ""}.`,
  ];
  return h(
    "article.card",
    {},
    heading(verdict(target.label)),
    target.attention && pictureFrame(result, target, place),
    probabilityBars(target.probabilities),
    explanation(result, target, place),
    h("p.faint", {}, facts.filter(Boolean).join(" ")),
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
    h("h4", {}, similaritiesDiffer(result) ? "Mean similarity " : "Similarity ", h("strong", {}, result.similarity.toFixed(2))),
    h("p.faint", {}, `${result.similarity_note} Cosines: ${cosines}.`),
  );
}

// Measured when the fold is first opened.
function pictureEffects(result, rival) {
  const places = result.targets.map((_, target) => ({ rival, target }));
  const line = (name, outcome) => h("li", {}, h("span", {}, name), outcome);
  const alone = (found) => prediction(found.label_without_picture, found.without_picture);
  const hidden = (effect) => [prediction(effect.label, effect.probabilities), " ", h("span.faint", {}, effect.summary)];
  const lines = (target, index) => [
    h("h4", {}, nameOf(target)),
    h(
      "ul.effects",
      {},
      line("With the picture", h("", {}, prediction(target.label, target.probabilities))),
      line("From the tweet alone", detailSlot("", "explanation", places[index], "Measuring…", alone)),
      target.attention && line(`${settings.hottest} hottest cells hidden`, detailSlot("", "hidden", places[index], "Measuring…", hidden)),
    ),
  ];
  const questions = places.flatMap((place) => [result.targets[place.target].attention && ["hidden", place], ["explanation", place]]);
  const ontoggle = ({ target: fold }) => fold.open && requestDetails(...questions.filter(Boolean));
  return h("details", { ontoggle }, h("summary", {}, "What the picture changed"), result.targets.map(lines));
}
