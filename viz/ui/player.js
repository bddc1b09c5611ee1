// The browser's half of viz/player.py. One <audio> plays every button's sound, so two never overlap.

function startPlayer() {
  const audio = document.body.appendChild(document.createElement("audio"));
  let playing = null; // the value of its button, which outlasts the button itself on a page that is redrawn

  // Marks the button, and tells it how far the sound has come. A sound ends when its button has left the page.
  function follow() {
    const button = audio.paused ? null : document.querySelector(`button.sound[value="${CSS.escape(playing)}"]`);
    for (const other of document.querySelectorAll("button.sound[data-state]")) {
      if (other !== button) delete other.dataset.state;
    }
    if (!button) return audio.pause();
    button.dataset.state = audio.readyState > 2 ? "playing" : "waiting";
    button.parentElement.style.setProperty("--played", audio.currentTime / audio.duration || 0);
    requestAnimationFrame(follow);
  }

  // A person's second click stops the sound. A slide's, which has no pointer, starts it again.
  document.addEventListener("click", event => {
    const button = event.target.closest?.("button.sound");
    if (!button?.dataset.sound) return;
    if (button.dataset.state && event.isTrusted && event.detail < 2) return audio.pause();
    playing = button.value;
    audio.src = button.dataset.sound;
    audio.play().catch(error => error.name === "AbortError" || audio.pause());
  });
  audio.onplay = follow;
  document.addEventListener("charlm-drawn", ({ detail: plot }) => placeSounds(plot));
  return audio;
}

// A figure's buttons stand over their panels, each with a line that runs along the panel while it plays.
function placeSounds(plot) {
  const sounds = plot.layout.meta?.sounds ?? [];
  if (!sounds.length && !plot.sounds) return;
  plot.sounds ??= plot.parentElement.insertBefore(document.createElement("div"), plot);
  const html = sounds.map(sound => `<div class="over-panel">${sound.html}<hr></div>`).join("");
  if (html !== plot.sounds.shown) plot.sounds.innerHTML = plot.sounds.shown = html;
  for (const [i, { panel, end }] of sounds.entries()) {
    const { xaxis, yaxis } = plot._fullLayout._plots[panel];
    const box = { left: xaxis._offset, top: yaxis._offset, width: xaxis.l2p(end), height: yaxis._length };
    for (const [side, pixels] of Object.entries(box)) plot.sounds.children[i].style[side] = `${pixels}px`;
  }
}

window.charlmPlayer ??= startPlayer();
