// Questions to the server, as promises. They go through Gradio's queue but not through its own
// client, which cannot tie an answer to its question and reloads the page after a lost connection.

const API = `${window.gradio_config.root}${window.gradio_config.api_prefix}`;
const RETRY_MILLISECONDS = 1000;

class Refusal extends Error {} // the server's own explanation, fit to show

// Repeats `attempt` until the server answers or refuses, or `signal` aborts.
async function persistently(attempt, { signal, onwait }) {
  for (;;) {
    try {
      return await attempt();
    } catch (error) {
      signal?.throwIfAborted();
      if (error instanceof Refusal) throw error;
      onwait?.("No connection to the server. Trying again…");
      await new Promise((resume) => setTimeout(resume, RETRY_MILLISECONDS));
    }
  }
}

async function request(path, options) {
  const response = await fetch(API + path, options);
  if (response.ok) return response;
  if ([404, 502, 504].includes(response.status)) throw new Error("The server is restarting.");
  const reasons = { 413: "That is too large for this server.", 503: "The server is busy. Try again in a moment." };
  throw new Refusal(reasons[response.status] ?? `The server refused (status ${response.status}).`);
}

async function* serverEvents(response) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
    const lines = chunk.value.split("\n");
    lines[0] = rest + lines[0];
    rest = lines.pop();
    for (const line of lines) if (line.startsWith("data:")) yield JSON.parse(line.slice(5));
  }
}

// Resolves with what the handler of that name returns. `onwait` hears why it is taking long, or
// null once work starts. Aborting `signal` gives up the place in the queue.
function ask(name, question, { signal, onwait } = {}) {
  const { id } = window.gradio_config.dependencies.find((each) => each.api_name === `page_${name}`);
  const attempt = async () => {
    const session = crypto.getRandomValues(new Uint32Array(4)).join("-");
    const body = JSON.stringify({ data: [JSON.stringify(question)], fn_index: id, session_hash: session });
    await request("/queue/join", { method: "POST", headers: { "Content-Type": "application/json" }, body, signal });
    for await (const event of serverEvents(await request(`/queue/data?session_hash=${session}`, { signal }))) {
      signal?.throwIfAborted();
      if (event.msg === "estimation" && event.rank > 0) onwait?.(`Waiting: number ${event.rank + 1} in the queue.`);
      if (event.msg === "process_starts") onwait?.(null);
      if (event.msg !== "process_completed") continue;
      if (!event.success) throw new Refusal("The server failed on this. Its log says why.");
      const { answer, error, expired } = JSON.parse(event.output.data[0]);
      if (error) throw Object.assign(new Refusal(error), { expired });
      return answer;
    }
    throw new Error("The connection was cut.");
  };
  return persistently(attempt, { signal, onwait });
}

// Resolves with the path by which questions name the file.
function sendFile(file, { signal, onwait } = {}) {
  const attempt = async () => {
    await file.slice(0, 1).arrayBuffer().catch(() => Promise.reject(new Refusal(`“${file.name}” cannot be read.`)));
    const body = new FormData();
    body.append("files", file);
    const [path] = await (await request("/upload", { method: "POST", body, signal })).json();
    return path;
  };
  return persistently(attempt, { signal, onwait });
}

// What survives a reload, in this tab only. Full or forbidden storage keeps nothing.
const tabStorage = {
  read(name) {
    try {
      return JSON.parse(sessionStorage.getItem(`itmsc-${name}`));
    } catch {
      return null;
    }
  },
  write(name, value) {
    try {
      sessionStorage.removeItem(`itmsc-${name}`);
      sessionStorage.setItem(`itmsc-${name}`, JSON.stringify(value));
    } catch {}
  },
};
