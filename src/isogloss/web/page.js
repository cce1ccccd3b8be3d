const element = (id) => document.getElementById(id);
const say = (words) => (element("status").textContent = words);
const token = decodeURIComponent(location.hash.slice(1));
const LONGEST_RECORDING_S = 120;

// The server escapes all text in what it returns.
async function html(path, body) {
  const headers = token ? { Authorization: `Bearer ${token}` } : {};
  const reply = await fetch(path, { method: body ? "POST" : "GET", headers, body }).catch(() => {
    throw new Error("The server does not answer. Is it still running?");
  });
  if (reply.ok) return reply.text();
  const { detail } = await reply.json().catch(() => ({}));
  throw new Error(typeof detail === "string" ? detail : `The server refused it (${reply.status}).`);
}

async function ask(title, field, value) {
  const card = Object.assign(document.createElement("article"), { className: "card" });
  const add = (tag, textContent) => card.appendChild(Object.assign(document.createElement(tag), { textContent }));
  const body = new FormData();
  body.append(field, value);
  add("h2", title);
  say(`Listening to ${title} …`);
  try {
    if (value.size > 200e6) throw new Error("It is larger than 200 MB. Send a shorter or a compressed file.");
    card.insertAdjacentHTML("beforeend", await html("page/answer", body));
  } catch (error) {
    add("p", "No answer").className = "verdict";
    add("p", error.message);
  }
  element("answers").prepend(card);
  say(`${title}: ${card.querySelector(".verdict").textContent}`);
}

async function askFiles(files) {
  for (const file of [...files]) await ask(file.name, "audio", file);
}

let recorder, takes = 0;
element("record").onclick = async () => {
  if (recorder) return recorder.stop?.();
  recorder = {}; // a second click must not open the microphone twice
  let stream;
  try {
    // The browser's own cleaning would change the very sounds that the model listens to.
    const raw = { echoCancellation: false, noiseSuppression: false, autoGainControl: false };
    stream = await navigator.mediaDevices.getUserMedia({ audio: raw });
  } catch {
    recorder = undefined;
    return say(isSecureContext ? "The microphone is not available. Allow it for this page, or choose a file." : "Browsers allow the microphone only on this machine or over HTTPS. Choose a file.");
  }
  const parts = [], started = Date.now();
  const clock = setInterval(() => {
    const seconds = Math.round((Date.now() - started) / 1000);
    element("recording").textContent = `Stop (${seconds} s)`;
    if (seconds >= LONGEST_RECORDING_S) recorder.stop();
  }, 500);
  recorder = new MediaRecorder(stream);
  recorder.ondataavailable = (event) => parts.push(event.data);
  recorder.onstop = () => {
    clearInterval(clock);
    stream.getTracks().forEach((track) => track.stop());
    recorder = undefined;
    element("record").ariaPressed = "false";
    element("recording").textContent = "Record";
    ask(`Recording ${++takes}`, "audio", new Blob(parts));
  };
  recorder.start();
  element("record").ariaPressed = "true";
  element("recording").textContent = "Stop";
  say("Speak now.");
};

element("choose").onclick = () => element("files").click();
element("files").onchange = (event) => {
  askFiles(event.target.files);
  event.target.value = "";
};
element("typing").onsubmit = (event) => {
  event.preventDefault();
  ask("Your text", "text", element("text").value);
};
for (const name of ["dragover", "dragleave", "drop"]) {
  document.addEventListener(name, (event) => {
    event.preventDefault();
    document.body.classList.toggle("dragging", name === "dragover");
    if (name === "drop") askFiles(event.dataTransfer.files);
  });
}
addEventListener("hashchange", () => location.reload());

html("page/about").then((about) => {
  element("about").innerHTML = about;
  const listens = element("about").querySelector("h2").dataset.listens === "true";
  element("drop").hidden = !listens;
  element("typing").hidden = listens;
}, (error) => say(error.message));
