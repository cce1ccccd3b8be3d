// A click inside [data-audio] plays it: all of it, or half a second around a moment.
{
  const decoded = new WeakMap();
  let context, playing;
  document.addEventListener("click", async (event) => {
    const control = event.target.closest("[data-play], .pin, .strip");
    if (!control) return;
    const holder = control.closest("[data-audio]");
    context ??= new AudioContext();
    if (!decoded.has(holder)) {
      const bytes = Uint8Array.from(atob(holder.dataset.audio), (letter) => letter.charCodeAt(0));
      decoded.set(holder, context.decodeAudioData(bytes.buffer));
    }
    const box = control.getBoundingClientRect();
    const at = Number(control.dataset.at ?? (control.dataset.length * (event.clientX - box.left)) / box.width);
    const source = new AudioBufferSourceNode(context, { buffer: await decoded.get(holder) });
    playing?.stop();
    playing = source;
    source.connect(context.destination);
    source.onended = () => control.classList.remove("playing");
    control.classList.add("playing");
    if (Number.isNaN(at)) source.start();
    else source.start(0, Math.max(at - 0.25, 0), 0.5);
  });
}
