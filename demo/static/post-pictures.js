// The post's pictures, by drop, paste or dialogue. They reach the server untouched, to be decoded there.

const files = new Map(); // by picture id, for as long as the page lives
const uploads = new Map(); // by picture id: a promise for each that is on its way
const stoppers = new Map();

function changePicture(id, changes) {
  edit({ pictures: state.post.pictures.map((each) => (each.id === id ? { ...each, ...changes } : each)) });
}

function load({ id, source }) {
  stoppers.get(id)?.abort();
  const { signal } = stoppers.set(id, new AbortController()).get(id);
  const send = async () => {
    if (source) return;
    if (!files.has(id)) throw new Error("The page was reloaded before this picture had arrived. Add it again.");
    source = await sendFile(files.get(id), { signal, onwait: (waiting) => update({ waiting }) });
    changePicture(id, { source });
  };
  const sent = send();
  const done = sent.catch(() => {}).then(() => uploads.get(id) === done && uploads.delete(id));
  uploads.set(id, done);
  sent
    .then(() => ask("thumbnail", { source }, { signal }))
    .then((thumbnail) => changePicture(id, { thumbnail, error: null }))
    .catch((error) => signal.aborted || changePicture(id, { error: error.message }));
  return done;
}

async function sendPicturesAgain() {
  const own = state.post.pictures.filter(({ id }) => files.has(id));
  await Promise.all(own.map(({ id }) => load({ id })));
  return own.length > 0;
}

// An edited caption or writing goes when a picture that it described goes.
function setPictures(wanted, post = null) {
  const pictures = wanted.map(({ file, ...picture }) => {
    picture.id ??= crypto.getRandomValues(new Uint32Array(2)).join("-");
    if (file) files.set(picture.id, file);
    return picture;
  });
  const gone = state.post.pictures.filter(({ id }) => !pictures.some((picture) => picture.id === id));
  for (const { id } of gone) {
    stoppers.get(id)?.abort();
    for (const map of [files, uploads, stoppers]) map.delete(id);
  }
  edit({ ...(gone.length && { caption: null, writing: null }), origin: null, ...post, pictures }, { notices: {} });
  loadPictures();
}

function loadPictures() {
  for (const picture of state.post.pictures) if (!picture.thumbnail && !stoppers.has(picture.id)) load(picture);
}

function takeFiles(taken, adding = false) {
  const large = taken.find((file) => file.size > settings.megabytes * 2 ** 20);
  const pictures = [...(adding ? state.post.pictures : []), ...taken.map((file) => ({ file, name: file.name }))];
  if (large) notify("pictures", `“${large.name}” is over the upload limit of ${settings.megabytes} MB.`);
  else if (pictures.length > settings.mostPictures) notify("pictures", `A post holds ${settings.mostPictures} pictures at most.`);
  else if (taken.length) setPictures(pictures);
}

function pictureField() {
  let adding = false;
  const onchange = () => {
    takeFiles([...input.files], adding);
    [input.value, adding] = ["", false];
  };
  const input = h("input", { type: "file", hidden: true, multiple: true, onchange, oncancel: () => (adding = false) });
  const choose = (add) => () => {
    adding = add;
    input.click();
  };
  const tile = (picture, _, all) => {
    const remove = () => {
      setPictures(all.filter(({ id }) => id !== picture.id));
      document.getElementById("choose-picture").focus();
    };
    const face = picture.thumbnail
      ? h("img", { src: picture.thumbnail, alt: picture.name, draggable: "false" })
      : h("span.faint", {}, picture.source || picture.error ? picture.name : "Uploading…");
    return h("li.tile", {}, face, h("button.remove", { type: "button", "aria-label": `Remove ${picture.name}`, onclick: remove }, "×"));
  };
  const tiles = (pictures) => {
    if (!pictures.length) {
      const hint = `Drop, paste or choose up to ${settings.mostPictures}`;
      return h("li", {}, h("button.zone", { type: "button", id: "choose-picture", onclick: choose(false) }, hint));
    }
    const more = pictures.length < settings.mostPictures;
    return [
      pictures.map(tile),
      h(
        "li.more",
        {},
        button("Replace", choose(false), { id: "choose-picture" }),
        more && button("+ Add", choose(true), { id: "add-picture", "aria-label": "Add another picture" }),
      ),
    ];
  };
  const trouble = () => state.notices.pictures ?? state.post.pictures.find((picture) => picture.error)?.error;
  return h(
    ".field",
    { id: "picture", role: "group", "aria-label": "Pictures" },
    h(".field-head", {}, "Pictures (optional)"),
    slot("ul.tiles", () => [state.post.pictures], tiles),
    slot(".notice", () => [trouble()], (message) => message && alertBox(message)),
    input,
  );
}

const isTextField = (node) => node.matches?.("textarea, input[type=text]");

function takeDropsAndPastes() {
  // Left to itself, a browser would leave the page to show what was dropped.
  const isOurs = (event) => event.dataTransfer.types.includes("Files") || !isTextField(event.target);
  document.addEventListener("dragover", (event) => isOurs(event) && event.preventDefault());
  document.addEventListener("drop", (event) => {
    if (!isOurs(event)) return;
    event.preventDefault();
    if (!root.offsetParent) return;
    if (event.dataTransfer.files.length) takeFiles([...event.dataTransfer.files], event.target.id === "add-picture");
    else if (event.dataTransfer.types.includes("text/uri-list")) notify("pictures", "That was a link. Copy the picture itself, and paste it.");
  });
  document.addEventListener("paste", (event) => {
    const [pasted, text, markup] = [[...event.clipboardData.files], ...["plain", "html"].map((kind) => event.clipboardData.getData(`text/${kind}`))];
    // Office puts a picture of copied text on the clipboard beside the text itself.
    const pictureOfText = text && markup.includes("urn:schemas-microsoft-com:office") && !markup.includes("<img");
    if (!root.offsetParent || !pasted.length || pictureOfText) return;
    takeFiles(pasted);
    // A file manager adds the file's name as text, and a browser the picture's address.
    if (pasted.some((file) => text.includes(file.name)) || /^https?:\S+$/.test(text)) event.preventDefault();
    else if (text && !isTextField(event.target)) setText(text.toWellFormed());
  });
}
