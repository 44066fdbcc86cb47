// Takes files by drop, paste or dialogue. They reach the server untouched, to be decoded in one place.

let files = [];
let round = 0;

const input = h("input", {
  type: "file",
  hidden: true,
  multiple: settings.many,
  onchange: () => take([...input.files]),
});
const zone = h("button.zone", { type: "button", onclick: () => input.click() });
const clear = button("Remove", () => {
  round += 1;
  show([]);
  zone.focus();
});
const problem = h();
fill(root, h(".field", {}, h(".field-head", {}, h("span", {}, settings.label), clear), zone, input, problem));

function show(chosen, preview) {
  props.value = files = chosen;
  clear.hidden = !files.length;
  const names = files.length > 1 ? `${files.length} files` : files[0]?.name;
  zone.setAttribute("aria-label", `${settings.label}: ${names ?? settings.hint}`);
  fill(zone, preview ? h("img", { src: preview, alt: "" }) : (names ?? settings.hint));
  fill(problem);
}

// While files travel, the page's main button waits, so that it never runs without them.
function setBusy(change) {
  const column = root.closest(".column");
  column.dataset.uploads = Number(column.dataset.uploads ?? 0) + change;
  column.querySelector("button.primary").disabled = column.dataset.uploads > 0;
}

async function take(picked) {
  input.value = "";
  if (!picked.length) return;
  const wanted = settings.many ? picked : picked.slice(0, 1);
  if (wanted.reduce((bytes, file) => bytes + file.size, 0) > settings.megabytes * 2 ** 20) {
    return fill(problem, alertBox(`That is over the upload limit of ${settings.megabytes} MB.`));
  }
  const mine = ++round;
  const sent = [];
  setBusy(1);
  try {
    for (const file of wanted) {
      fill(zone, `Uploading ${sent.length + 1} of ${wanted.length}…`);
      sent.push({ upload: (await upload(file)).path, name: file.name });
      if (mine !== round) return;
    }
    show(sent);
    trigger("upload");
  } catch {
    show([]);
    fill(problem, alertBox("The upload failed. Check that the file is not empty, and try again."));
  } finally {
    setBusy(-1);
  }
}

zone.addEventListener("dragover", (event) => event.preventDefault());
zone.addEventListener("drop", (event) => {
  event.preventDefault();
  take([...event.dataTransfer.files]);
});
if (settings.pastes) {
  document.addEventListener("paste", ({ clipboardData }) => {
    // Office puts a picture of copied text on the clipboard beside the text itself.
    if (root.offsetParent && !clipboardData.types.includes("text/plain")) take([...clipboardData.files]);
  });
}

show([]);
listen((message) => {
  if (message.error) fill(problem, alertBox(message.error));
  else if (message.files) show(message.files, message.preview);
  else if (message.of?.[0]?.upload === files[0]?.upload) show(files, message.preview);
});
