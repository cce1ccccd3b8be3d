// Plays the audio of the element that data-play names, or of the nearest [data-audio]:
// from data-from to data-to, or else all of it.
{
  const AROUND_S = 0.25;
  const decoded = new WeakMap();
  let context, playing;

  async function play(control, from, to) {
    const holder = (document.getElementById(control.dataset.play) ?? control).closest("[data-audio]"), again = playing?.control === control;
    playing?.stop();
    playing = undefined;
    if (!holder || (again && control.matches("button"))) return;
    context ??= new AudioContext({ sampleRate: 16000 });
    if (!decoded.has(holder)) {
      const bytes = Uint8Array.from(atob(holder.dataset.audio), (letter) => letter.charCodeAt(0));
      decoded.set(holder, context.decodeAudioData(bytes.buffer));
    }
    const buffer = await decoded.get(holder), source = new AudioBufferSourceNode(context, { buffer });
    playing?.stop();
    playing = Object.assign(source, { control });
    source.connect(context.destination);
    source.onended = () => {
      if (playing === source) playing = undefined;
      control.classList.toggle("playing", playing?.control === control);
    };
    control.classList.add("playing");
    const start = Math.max(from || 0, 0), began = context.currentTime, strip = holder.querySelector(".strip");
    source.start(0, start, to ? to - start : undefined);
    if (strip) follow(strip, () => playing === source && start + context.currentTime - began);
  }

  // Moves the playhead, and keeps it in view.
  function follow(strip, now) {
    const head = strip.querySelector(".playhead"), seconds = now(), frame = strip.parentNode;
    if ((head.hidden = seconds === false)) return;
    head.style.left = `${(100 * seconds) / strip.dataset.length}%`;
    if (head.offsetLeft < frame.scrollLeft || head.offsetLeft > frame.scrollLeft + frame.clientWidth) frame.scrollLeft = head.offsetLeft - 60;
    requestAnimationFrame(() => follow(strip, now));
  }

  document.addEventListener("click", (event) => {
    const control = event.target.closest("[data-play], .strip");
    if (!control) return;
    if (!control.matches(".strip")) return play(control, Number(control.dataset.from), Number(control.dataset.to));
    const box = control.getBoundingClientRect(), at = (control.dataset.length * (event.clientX - box.left)) / box.width;
    play(control, at - AROUND_S, at + AROUND_S);
  });
  document.addEventListener("choose", ({ detail: { feature } }) => {
    const control = document.getElementById(feature.properties.play);
    if (control) play(control);
  });
}
