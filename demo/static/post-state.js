// The one state of the One post tab. `update` changes it, and the screen is drawn from it alone.
//
// An answer keeps the key of the post that asked for it, and is out of date whenever the post's
// key is another. A new Analyse, example or row aborts the run before it.

const EMPTY_POST = {
  text: "",
  pictures: [], // { id, name, source, thumbnail, error }; `source` comes with the upload
  choices: { text: "", chips: [] },
  mentions: [], // [name, [{ span, context }]] for the chips whose words are repeated
  typed: "", // in the target field, and not yet a chip
  caption: null, // null until edited
  writing: null,
  anyLanguage: false,
  origin: null,
};

const state = {
  post: EMPTY_POST,
  answer: null, // { key, pictureIds, result, picture, details }
  run: null, // the AbortController of an Analyse under way
  waiting: null, // why the server has not answered yet
  problem: null, // { key, message }
  notices: {}, // by field
  saving: null, // { text } or { error }, about a download
  comparing: false,
  picked: null, // { rival, target, cell }
  style: settings.style,
  wordColours: "effect",
};
const KEPT = ["post", "comparing", "picked", "style", "wordColours"];

function update(changes = {}) {
  Object.assign(state, changes);
  const kept = Object.fromEntries(KEPT.map((name) => [name, state[name]]));
  // An answer too large to store is asked for again, and so is one that was on its way.
  tabStorage.write("post", { ...kept, askAgain: Boolean(state.run), hadAnswer: isFresh() });
  if ("answer" in changes) tabStorage.write("answer", state.answer);
  redraw();
  followUp();
}

const edit = (changes, others = {}) => update({ post: { ...state.post, ...changes }, ...others });
const notify = (field, message) => update({ notices: { ...state.notices, [field]: message } });

function restore() {
  const { askAgain, hadAnswer, ...kept } = tabStorage.read("post") ?? {};
  Object.assign(state, kept, { answer: tabStorage.read("answer") });
  return askAgain || (hadAnswer && !state.answer);
}

const judgedChips = () => state.post.choices.chips.filter((chip) => chip.on);
const pictureIds = () => state.post.pictures.map((picture) => picture.id).join();

// What the server needs for an analysis: `PostInput`.
function postInput() {
  const { text, pictures, caption, writing } = state.post;
  const targets = judgedChips().map((chip) => chip.span ?? chip.text);
  return { text, pictures: pictures.map((picture) => picture.source), targets, caption, picture_text: writing };
}

const postKey = () => JSON.stringify({ ...postInput(), pictures: pictureIds(), typed: state.post.typed.trim() });
const isFresh = () => state.answer?.key === postKey();
const answeredPost = () => state.answer && JSON.parse(state.answer.key);

// Asks about the post as it now is. If the server has dropped its pictures, they are sent again.
async function askAbout(name, question, options) {
  const key = postKey();
  try {
    return await ask(name, { post: postInput(), ...question }, options);
  } catch (error) {
    if (!error.expired || !(await sendPicturesAgain()) || key !== postKey()) throw error;
    return ask(name, { post: postInput(), ...question }, options);
  }
}

async function analyse() {
  state.run?.abort();
  const run = new AbortController();
  const options = { signal: run.signal, onwait: (waiting) => run.signal.aborted || update({ waiting }) };
  update({ run, waiting: null, problem: null, saving: null });
  let key = null;
  try {
    await inputsReady(run.signal);
    key = postKey();
    const ids = pictureIds();
    const { result, picture } = await askAbout("analysis", {}, options);
    run.signal.throwIfAborted();
    const picked = key === state.answer?.key ? state.picked : null;
    update({ run: null, waiting: null, picked, answer: { key, pictureIds: ids, result, picture, details: {} } });
    if (isFresh()) showAnswer();
  } catch (error) {
    if (run.signal.aborted) return;
    update({ run: null, waiting: null, problem: { key: key ?? postKey(), message: error.message } });
    showAnswer();
  }
}

// An analysis waits for pictures that are on their way, and for the chips of the latest text.
async function inputsReady(signal) {
  do {
    await Promise.all([targetsReady(), ...uploads.values()]);
    signal.throwIfAborted();
  } while (uploads.size || targetsPending());
}

// An example or a table's row takes the place of everything in the form.
function open(post) {
  stopTargets();
  setPictures(post.pictures, { ...EMPTY_POST, ...post });
  analyse();
  refreshTargets();
}
