// A field that takes files by drop or dialogue, and uploads them untouched.

function fileField({ id, label, hint, many = false, onchange }) {
  let sending = null;
  const input = h("input", { type: "file", hidden: true, multiple: many, onchange: () => take([...input.files]) });
  const zone = h("button.zone", { type: "button", onclick: () => input.click() });
  const remove = button("Remove", () => (settle([]), zone.focus()), { "aria-label": `Remove: ${label}` });
  const problem = h();
  const node = h(".field", { id }, h(".field-head", {}, h("span", {}, label), remove), zone, input, problem);

  // Shows these files, in place of any that are still on their way.
  function show(files) {
    sending?.abort();
    sending = null;
    remove.hidden = !files.length;
    const names = files.length > 1 ? `${files.length} files` : files[0]?.name;
    zone.setAttribute("aria-label", `${label}: ${names ?? hint}`);
    fill(zone, names ?? hint);
    fill(problem);
  }

  function settle(files) {
    show(files);
    onchange(files);
  }

  async function take(picked) {
    input.value = "";
    if (!picked.length) return;
    if (!many && picked.length > 1) return fill(problem, alertBox("Add one file here."));
    if (picked.reduce((bytes, file) => bytes + file.size, 0) > settings.megabytes * 2 ** 20) {
      return fill(problem, alertBox(`That is over the upload limit of ${settings.megabytes} MB.`));
    }
    show([]);
    const { signal } = (sending = new AbortController());
    onchange([]);
    const sent = [];
    try {
      for (const file of picked) {
        fill(zone, `Uploading ${sent.length + 1} of ${picked.length}…`);
        sent.push({ name: file.name, upload: await sendFile(file, { signal, onwait: (why) => fill(zone, why) }) });
        signal.throwIfAborted();
      }
      settle(sent);
    } catch (error) {
      if (signal.aborted) return;
      settle([]);
      fill(problem, alertBox(error.message));
    }
  }

  node.addEventListener("dragover", (event) => event.preventDefault());
  node.addEventListener("drop", (event) => {
    event.preventDefault();
    event.stopPropagation();
    take([...event.dataTransfer.files]);
  });
  return { node, show, busy: () => Boolean(sending) };
}
