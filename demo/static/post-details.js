// What is asked once an answer has painted: explanations, hidden cells and the rival's answer.
// Each is kept inside the answer that it is about, so it can never be shown beside another.

const detailId = (name, question) => `${name} ${JSON.stringify(question)}`;

// { value } or { error }, or undefined until it has come.
const detail = (name, question) => state.answer?.details[detailId(name, question)];
const rivalAnswer = () => (state.comparing ? detail("analysis", { rival: true }) : undefined);
const shownResults = () => [state.answer?.result, rivalAnswer()?.value?.result].filter(Boolean);
const isJudged = () => state.answer?.result.language === "en" || state.post.anyLanguage;

let requested = { result: null, list: [] }; // by a click, for that result

const isRequested = (name, question) =>
  requested.result === state.answer.result && requested.list.some((each) => detailId(...each) === detailId(name, question));

function requestDetails(...list) {
  const { result } = state.answer;
  requested = { result, list: [...(requested.result === result ? requested.list : []), ...list] };
  update();
}

function setDetail(id, outcome) {
  update({ answer: { ...state.answer, details: { ...state.answer.details, [id]: outcome } } });
}

// The most urgent first.
function* wantedDetails(rival) {
  if (rival && !state.comparing) return;
  if (rival) yield ["analysis", { rival }];
  const result = shownResults()[Number(rival)];
  if (!result || !isJudged()) return;
  if (state.picked?.rival === rival) yield ["hidden", state.picked];
  if (requested.result === state.answer.result) yield* requested.list.filter(([, question]) => question.rival === rival);
  for (const target of result.targets.slice(0, settings.explained).keys()) yield ["explanation", { rival, target }];
}

let following = null; // { result, controller, busy }
const painted = () => new Promise((done) => requestAnimationFrame(() => setTimeout(done)));

function followUp() {
  const result = !state.run && isFresh() ? state.answer.result : null;
  if (following?.result !== result) {
    following?.controller.abort();
    following = { result, controller: new AbortController(), busy: new Set() };
  }
  if (result) for (const rival of [false, true]) askNext(following, rival);
}

// One question at a time for each checkpoint, so one visitor never fills the queue.
async function askNext({ controller: { signal }, busy }, rival) {
  const [name, question] = [...wantedDetails(rival)].find((each) => !detail(...each)) ?? [];
  if (!name || busy.has(rival)) return;
  busy.add(rival);
  let outcome;
  try {
    await painted();
    if (name === "analysis") await ask("load_rival", {}, { signal });
    signal.throwIfAborted();
    outcome = { value: await askAbout(name, question, { signal }) };
  } catch (error) {
    outcome = { error: error.message };
  }
  busy.delete(rival);
  if (!signal.aborted) setDetail(detailId(name, question), outcome);
}

// A detail's place on screen: `show` once it has come, and until then why it has not.
function detailSlot(selector, name, question, waiting, show) {
  const retry = () => button("Try again", () => setDetail(detailId(name, question), undefined));
  return slot(
    selector,
    () => [detail(name, question), isFresh()],
    (found, fresh) => {
      if (found?.value) return show(found.value);
      return found ? [alertBox(found.error), retry()] : h("span.faint", {}, fresh ? waiting : "Not measured.");
    },
  );
}
