// The browser's half of stage.py: the keys of a clicker, and the small bar with the slide's number.
// A key only changes the address. So it works while a slide is loading, and on one that has failed.

const CLICKER = { PageDown: 1, PageUp: -1 };
const ARROWS = { ArrowRight: 1, ArrowLeft: -1 }; // these belong to a control while it has the focus
const TAKES_KEYS = "input, textarea, select, [role=slider], [role=radio], [role=dialog], [role=listbox], .tokens, canvas";
const TAKES_ESCAPE = "[role=dialog], [role=listbox], .menu[open]";
const BUSY = '[data-arriving], .stApp:not([data-test-script-state="notRunning"]), .chart:not([data-drawn])';

const MARKUP = `
  <button aria-label="Previous slide">chevron_left</button><output></output>
  <button aria-label="Next slide">chevron_right</button>
  <button aria-label="Full screen">fullscreen</button>
  <button aria-label="Stop presenting">close</button><progress></progress>`;

function start() {
  const state = {};
  const slide = () => Number(new URLSearchParams(location.search).get("slide"));

  function open(more) {
    document.activeElement?.blur();
    window.charlmNavigation.go(`/talk?${new URLSearchParams({ talk: state.talk, ...more })}`);
  }
  state.leave = () => slide() && open({});
  state.turn = by => slide() && slide() + by >= 1 && slide() + by <= state.count && open({ slide: slide() + by });

  function onKey(event) {
    if (!slide() || event.ctrlKey || event.metaKey || event.altKey) return;
    if (event.key === "Escape" && !document.querySelector(TAKES_ESCAPE)) state.leave();
    const by = CLICKER[event.key] ?? (!event.target.closest?.(TAKES_KEYS) && ARROWS[event.key]);
    if (!by) return;
    event.preventDefault(); // or a slider that has the focus would take the key
    event.stopImmediatePropagation();
    state.turn(by);
  }

  // A rehearsal turns to the next slide once this one has been at rest for a moment.
  let idle = 0;
  function rehearse() {
    idle = state.rehearsing && slide() && !document.querySelector(BUSY) ? idle + 1 : 0;
    if (idle >= 3) slide() < state.count ? state.turn(1) : state.leave();
  }

  addEventListener("keydown", onKey, true);
  setInterval(rehearse, 100);
  return state;
}

export default function ({ parentElement, data }) {
  const state = Object.assign((window.charlmClicker ??= start()), JSON.parse(new TextDecoder().decode(data)));
  if (!parentElement.querySelector(".clicker")) {
    parentElement.append(Object.assign(document.createElement("nav"), { className: "clicker", innerHTML: MARKUP }));
    const [previous, next, screen, leave] = parentElement.querySelectorAll("button");
    previous.onclick = () => state.turn(-1);
    next.onclick = () => state.turn(1);
    screen.onclick = () => (document.fullscreenElement ? document.exitFullscreen() : document.body.requestFullscreen());
    leave.onclick = state.leave;
  }
  parentElement.querySelector("output").textContent = `${state.number} / ${state.count}`;
  Object.assign(parentElement.querySelector("progress"), { max: state.count, value: state.number });
}
