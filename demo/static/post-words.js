// A post's words: marked by target, coloured by their effect on a label, or weighed by attention.

const SOURCE_NAMES = { caption: "Caption", picture_text: "Writing" };
const LISTED_WORDS = 3;
const TELLING_EFFECT = 0.015; // the least that rounds to two points

const nameOf = (target) => (target.whole_post ? "Whole post" : target.text);

// The text from `start` to `end`, with each [span, element] in its span's place.
function withMarks(text, marks, start = 0, end = Infinity) {
  const characters = [...text]; // spans count code points, as Python does
  const parts = [];
  for (const [[from, to], mark] of marks.toSorted(([a], [b]) => a[0] - b[0])) {
    if (from < start) continue;
    parts.push(characters.slice(start, from).join(""), mark);
    start = to;
  }
  return [parts, characters.slice(start, end).join("")];
}

function markedTweet(result) {
  const mark = ({ text, label }) =>
    isJudged() ? h(`mark.${label}`, {}, text, h("span.sign", { role: "img", "aria-label": label }, settings.signs[label])) : h("mark.neutral", {}, text);
  const marks = result.targets.filter((target) => !target.whole_post).map((target) => [target.span, mark(target)]);
  return h("blockquote.tweet", { dir: "auto", tabindex: result.text.length > 400 && 0 }, withMarks(result.text, marks));
}

const points = (effect) => `${effect < 0 ? "−" : "+"}${Math.abs(Math.round(100 * effect))}`;

// A caption's or writing's words have no spans, so they are looked up in `source` to space them.
function spacedAs(source, words) {
  let rest = ` ${source}`;
  return words.map(({ text, node }) => {
    const at = rest.indexOf(text);
    if (at >= 0) rest = rest.slice(at + text.length);
    return [at !== 0 && " ", node];
  });
}

// Plain until `effects` has come, and the same size then, so nothing moves.
function effectWords(result, target, effects) {
  const top = Math.max(settings.lowestEffectTop, ...(effects ?? []).map(Math.abs));
  const filler = (word) => result.targets.find(({ span }) => String(span) === String(word.span))?.text;
  const marks = target.words.map((word, index) => {
    const effect = effects?.[index] ?? 0;
    const kind = effect < 0 ? "opposes" : "supports";
    const style = `--colour: ${settings.effectColours[kind]}; --share: ${Math.abs(effect) / top}`;
    return { ...word, node: h(`span.effect.${kind}`, { style, title: effects && `${points(effect)} points` }, filler(word) ?? word.text) };
  });
  const own = marks.filter(({ span }) => span);
  const cut = target.truncated && own.length ? [own[0].span[0], own.at(-1).span[1]] : [];
  const described = Object.entries(SOURCE_NAMES).map(([source, name]) => {
    const words = marks.filter((word) => word.source === source);
    return words.length > 0 && h("p", {}, h("span.faint", {}, `${name}:`), spacedAs(result[source], words));
  });
  return [h("p", { dir: "auto" }, withMarks(result.text, own.map(({ span, node }) => [span, node]), ...cut)), described];
}

const listedWord = ({ text }) => (/^\p{P}+$/u.test(text) ? `“${text}”` : text);

function strongest(words, values, sign = 1) {
  const ranked = words.map((word, index) => [word, values[index]]).filter(([, value]) => sign * value >= 0.005);
  return ranked.sort((a, b) => sign * (b[1] - a[1])).slice(0, LISTED_WORDS);
}

function effectSummary(target, effects) {
  if (effects.every((effect) => Math.abs(effect) < TELLING_EFFECT)) return "No single word moves this label by more than a point.";
  const where = ({ source }) => (SOURCE_NAMES[source] ? ` (${SOURCE_NAMES[source].toLowerCase()})` : "");
  const listed = (sign) => strongest(target.words, effects, sign).map(([word, effect]) => `${listedWord(word)}${where(word)}\u00a0${points(effect)}`).join(", ");
  const [supports, opposes] = [listed(1), listed(-1)];
  return [supports && `For ${target.label}: ${supports}.`, opposes && ` Against: ${opposes}.`];
}

function attentionWords(words, weights) {
  // A floor under the scale keeps nearly even attention looking even.
  const top = Math.max(3 / Math.max(words.length, 1), ...weights);
  const strip = words.map((word, index) => [
    word.source !== (words[index - 1]?.source ?? "tweet") && h("span.faint.divider", {}, `${SOURCE_NAMES[word.source] ?? "Tweet"}:`),
    h("span.word", { style: `--share: ${weights[index] / top}` }, word.text, h("small", {}, weights[index].toFixed(2))),
  ]);
  const rest = 1 - weights.reduce((sum, weight) => sum + weight, 0);
  return h("p.words", {}, strip, h("span.faint.divider", {}, `marks and separators: ${rest.toFixed(2)}`));
}

function effectKey() {
  const swatch = (kind) => h(`span.effect.${kind}`, { style: `--colour: ${settings.effectColours[kind]}; --share: 1` }, kind);
  return ["A word ", swatch("supports"), " or ", swatch("opposes"), " the label: measured by removing it."];
}
