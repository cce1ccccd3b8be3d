// Records from the microphone.
const LONGEST_RECORDING_S = 120;
let recorder;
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
    ask(`Recording ${new Date().toLocaleTimeString()}`, new Blob(parts));
  };
  recorder.start();
  element("record").ariaPressed = "true";
  element("recording").textContent = "Stop";
  say("Speak now.");
};
addEventListener("beforeunload", (event) => recorder && event.preventDefault());
