// The browser's half of stage.py: the keys of a clicker, and the small bar with the slide's number.
// A key only changes the address. So it works while a slide is loading, and on one that has failed.

const CLICKER = { PageDown: 1, PageUp: -1 };
const ARROWS = { ArrowRight: 1, ArrowLeft: -1 }; // these belong to a control while it has the focus
const TAKES_KEYS = "input, textarea, select, [role=slider], [role=radio], [role=dialog], [role=listbox], .tokens, canvas";
const TAKES_ESCAPE = "[role=dialog], [role=listbox], .menu[open]";
const BUSY = '[data-arriving], .stApp:not([data-test-script-state="notRunning"]), .chart:not([data-drawn])';
const busy = () => document.querySelector(BUSY) || [...document.querySelectorAll(".chart")].some(box => box.parentElement.chart?.painting);

const MARKUP = `
  <button aria-label="Previous slide">chevron_left</button><output></output>
  <button aria-label="Next slide">chevron_right</button>
  <button aria-label="Speaker notes" title="Speaker notes, in a second window">speaker_notes</button>
  <button aria-label="Full screen">fullscreen</button>
  <button aria-label="Stop presenting">close</button><progress></progress><small></small>`;

function start() {
  const state = {};
  const asked = name => Number(new URLSearchParams(location.search).get(name));
  let due; // what the step that was just taken presses, once its view is drawn

  function open(more) {
    due = null;
    document.activeElement?.blur();
    document.querySelectorAll("audio").forEach(sound => sound.pause());
    dispatchEvent(new Event("charlm-turn")); // a chart stops playing
    window.charlmNavigation.go(`/talk?${new URLSearchParams({ talk: state.talk, ...more })}`);
  }
  state.leave = () => asked("slide") && open({});

  // The place one click ahead or back, if there is one.
  state.beside = by => {
    const [slide, click] = [asked("slide"), asked("click") + by];
    if (!slide) return null;
    if (state.slides[slide - 1]?.[click]) return { slide, click };
    const other = state.slides[slide - 1 + by];
    return other && { slide: slide + by, click: by > 0 ? 0 : other.length - 1 };
  };

  state.turn = by => {
    const to = state.beside(by);
    if (!to) return;
    open(to);
    if (!state.rehearsing) due = { ...state.slides[to.slide - 1][to.click], forwards: by > 0 };
  };

  // Coming back to a step shows what it left: the slider at its end, and silence. The server presses Train.
  function press({ press, sound, forwards }) {
    const film = document.querySelector(".chart.film");
    if (press === "sound" && forwards) document.querySelectorAll("[data-sound]")[sound]?.click();
    if (press !== "play" || !film) return;
    if (forwards) return film.querySelector(".play").click();
    const slider = film.querySelector(".scrubber input");
    slider.value = slider.max;
    for (const event of ["input", "change"]) slider.dispatchEvent(new Event(event));
  }

  state.openNotes = () => window.open(`/charlm/notes/${encodeURIComponent(state.talk)}`, "charlm-notes", "width=1000,height=640");

  function onKey(event) {
    if (!asked("slide") || event.ctrlKey || event.metaKey || event.altKey) return;
    if (event.key === "Escape" && !document.querySelector(TAKES_ESCAPE)) state.leave();
    const by = CLICKER[event.key] ?? (!event.target.closest?.(TAKES_KEYS) && ARROWS[event.key]);
    if (!by) return;
    event.preventDefault(); // or a slider that has the focus would take the key
    event.stopImmediatePropagation();
    state.turn(by);
  }

  // A step presses, and a rehearsal goes on, once the slide has been at rest for a moment.
  let idle = 0;
  function watch() {
    idle = (due || state.rehearsing) && asked("slide") && !busy() ? idle + 1 : 0;
    if (idle < 4) return;
    if (state.rehearsing) return state.beside(1) ? state.turn(1) : state.leave();
    press(due);
    due = null;
  }

  addEventListener("keydown", onKey, true);
  addEventListener("click", event => event.target.closest?.(".st-key-speaker-notes button") && state.openNotes());
  setInterval(watch, 60);
  return state;
}

export default function ({ parentElement, data }) {
  const given = JSON.parse(new TextDecoder().decode(data));
  const state = Object.assign((window.charlmClicker ??= start()), given);
  if (!given.number) return; // on the Talk page
  if (!parentElement.querySelector(".clicker")) {
    parentElement.append(Object.assign(document.createElement("nav"), { className: "clicker", innerHTML: MARKUP }));
    const [previous, next, notes, screen, leave] = parentElement.querySelectorAll("button");
    previous.onclick = () => state.turn(-1);
    next.onclick = () => state.turn(1);
    notes.onclick = state.openNotes;
    screen.onclick = () => (document.fullscreenElement ? document.exitFullscreen() : document.body.requestFullscreen());
    leave.onclick = state.leave;
  }
  const steps = state.slides[state.number - 1].length - 1;
  parentElement.querySelector("output").textContent = `${state.number} / ${state.slides.length}`;
  parentElement.querySelector("small").textContent = steps > 12 ? "" : "●".repeat(state.click) + "○".repeat(steps - state.click);
  Object.assign(parentElement.querySelector("progress"), { max: state.slides.length, value: state.number });
}
