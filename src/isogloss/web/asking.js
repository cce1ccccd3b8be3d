// Sends recordings and texts to the server.
const say = (words) => (element("status").textContent = words);
const listens = !element("typing");
let token, waiting = 0;

async function request(path, body) {
  const headers = token ? { Authorization: `Bearer ${token}` } : {};
  const reply = await fetch(path, { method: body ? "POST" : "GET", headers, body }).catch(() => {
    throw new Error("The server does not answer. Check that it is still running, and try again.");
  });
  if (reply.ok) return reply;
  const { detail } = await reply.json().catch(() => ({}));
  const remedy = reply.status === 413 ? "Send a smaller file, or raise the proxy's limit." : "Try again.";
  throw new Error(typeof detail === "string" ? detail : `The server refused it (${reply.status}). ${remedy}`);
}

// The server escapes all text in the HTML that it returns.
async function answerFor({ given, anyway = false }, words) {
  if (given.size > 200e6) throw new Error("It is larger than 200 MB. Send a shorter or a compressed file.");
  const body = new FormData();
  body.append(listens ? "audio" : "text", given);
  return (await request(`page/answer?${new URLSearchParams({ anyway, words })}`, body)).json();
}

async function ask(name, given, result = { name, given }) {
  say(`Working on ${name} …`);
  waiting++;
  const answer = await answerFor(result, false).catch(({ message }) => ({
    html: `<p class="verdict">No answer</p>${make("p", { textContent: message }).outerHTML}`,
    row: { status: "error", message },
    features: [],
  }));
  waiting--;
  keep(Object.assign(result, answer, { hasWords: false }));
  say(`${name}: ${element("answer").querySelector(".verdict").textContent}`);
}

async function askFiles(files) {
  waiting++;
  for (const file of [...files]) await ask(file.name, listens ? file : await file.text());
  waiting--;
  addWords();
}

// Recognising the words takes longer than answering, so only the result in view gets them.
async function addWords() {
  const result = shown;
  if (waiting || !listens || !result?.given || result.hasWords || result.row.status !== "ok") return;
  result.hasWords = true;
  const { html } = await answerFor(result, true).catch(() => result);
  const part = (inside) => inside.querySelector(":scope > [data-audio]");
  const [old, fresh] = [element("answer"), make("div", { innerHTML: (result.html = html) })].map(part);
  store();
  if (result !== shown || !old || !fresh) return;
  const focused = [...old.querySelectorAll("button")].indexOf(document.activeElement);
  old.replaceWith(fresh);
  fresh.querySelectorAll("button")[focused]?.focus();
}

element("answer").addEventListener("shown", addWords);
element("choose").onclick = () => element("files").click();
element("files").onchange = ({ target }) => {
  askFiles(target.files);
  target.value = "";
};
element("typing")?.addEventListener("submit", (event) => {
  const text = element("text").value;
  event.preventDefault();
  ask(text.length > 40 ? `${text.slice(0, 40)}…` : text, text);
});
document.addEventListener("click", async ({ target }) => {
  if (target.matches("[data-anyway]")) ask(shown.name, shown.given, Object.assign(shown, { anyway: true }));
  if (!target.matches("[data-sample]")) return;
  const name = target.dataset.sample;
  await request(`page/sample?${new URLSearchParams({ name })}`).then(async (reply) => ask(`Synthetic ${name}`, await reply.blob()), (error) => say(error.message));
});
for (const name of ["dragover", "dragleave", "drop"]) {
  document.addEventListener(name, (event) => {
    if (!event.dataTransfer.types.includes("Files") && event.target.matches?.("textarea")) return;
    event.preventDefault();
    document.body.classList.toggle("dragging", name === "dragover");
    if (name === "drop") askFiles(event.dataTransfer.files);
  });
}
addEventListener("hashchange", () => location.reload());
addEventListener("beforeunload", (event) => (waiting || hasUnsaved) && event.preventDefault());

// A browser escapes a few signs in an address, and a person may have escaped them all.
async function start() {
  const unescaped = (signs) => location.hash.slice(1).replace(signs, decodeURIComponent);
  let refusal;
  for (token of new Set([unescaped(/%(20|22|3C|3E|60)/g), unescaped(/%[2-7][\da-f]/gi), location.hash.slice(1)])) {
    const reply = await request("page/about").catch((error) => void (refusal = error));
    if (!reply) continue;
    element("about").innerHTML = await reply.text();
    if (element("samples")) element("ask").prepend(element("samples"));
    return restore(element("about").querySelector("h2").dataset.model);
  }
  say(refusal.message);
}
start();
