// The browser's half of stage.py: the keys of a clicker, and the small bar with the slide's number.

const LEAVE = 0;
const CLICKER = { PageDown: 1, PageUp: -1 };
const ARROWS = { ArrowRight: 1, ArrowLeft: -1 }; // these belong to a control while it has the focus
const TAKES_KEYS = "input, textarea, select, [role=slider], [role=radio], [role=dialog], [role=listbox], .tokens, canvas";

const MARKUP = `
  <button aria-label="Previous slide">chevron_left</button><output></output>
  <button aria-label="Next slide">chevron_right</button>
  <button aria-label="Full screen">fullscreen</button>
  <button aria-label="Stop presenting">close</button><progress></progress>`;

// Kept on the window, since a press can come while one slide is giving way to the next.
const state = (window.charlmClicker ??= { wanted: null });

function ask(number) {
  document.activeElement?.blur();
  state.wanted = number;
  state.idle = 0;
  state.send("turned", number);
}

function turn(by) {
  const to = (state.wanted || state.number) + by;
  if (to >= 1 && to <= state.count) ask(to);
}

function onKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  const free = !event.target.closest?.(TAKES_KEYS);
  const by = CLICKER[event.key] ?? (free && ARROWS[event.key]);
  if (event.key === "Escape" && free) ask(LEAVE);
  if (!by) return;
  event.preventDefault(); // or a slider that has the focus would take the key
  event.stopImmediatePropagation();
  turn(by);
}

// Streamlit drops an event that arrives in the middle of a change of page, so a request is repeated until it is met.
function tick() {
  const busy = document.querySelector('.stApp:not([data-test-script-state="notRunning"]), .chart:not([data-drawn])');
  state.idle += busy ? 0.1 : 1;
  if (state.idle < 3) return;
  if (state.wanted !== null) ask(state.wanted);
  else if (state.rehearsing && !busy) ask(state.number < state.count ? state.number + 1 : LEAVE);
}

export default function ({ parentElement, data, setTriggerValue }) {
  Object.assign(state, JSON.parse(new TextDecoder().decode(data)), { send: setTriggerValue, idle: 0 });
  if (state.wanted === state.number) state.wanted = null;

  if (!parentElement.querySelector(".clicker")) {
    parentElement.append(Object.assign(document.createElement("nav"), { className: "clicker", innerHTML: MARKUP }));
    const [previous, next, screen, leave] = parentElement.querySelectorAll("button");
    previous.onclick = () => turn(-1);
    next.onclick = () => turn(1);
    screen.onclick = () => (document.fullscreenElement ? document.exitFullscreen() : document.body.requestFullscreen());
    leave.onclick = () => ask(LEAVE);
  }
  parentElement.querySelector("output").textContent = `${state.number} / ${state.count}`;
  Object.assign(parentElement.querySelector("progress"), { max: state.count, value: state.number });

  state.stop?.();
  const timer = setInterval(tick, 100);
  window.addEventListener("keydown", onKey, true);
  const stop = (state.stop = () => {
    clearInterval(timer);
    window.removeEventListener("keydown", onKey, true);
  });
  return () => {
    stop();
    if (state.wanted === LEAVE || !new URLSearchParams(location.search).has("slide")) state.wanted = null;
  };
}
