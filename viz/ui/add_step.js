// The button of add_to_talk.py that adds a step. Only the browser knows that play or a sound was pressed.

const PRESSES = { train: ".st-key-train button", play: '.chart .play[aria-label="Play"]', sound: "[data-sound]" };

function start() {
  const state = {};
  function onClick({ target }) {
    const press = Object.keys(PRESSES).find(name => target.closest?.(PRESSES[name]));
    const sound = [...document.querySelectorAll(PRESSES.sound)].indexOf(target.closest?.(PRESSES.sound));
    const slider = target.closest?.(".scrubber")?.querySelector("input").ariaLabel;
    if (press) state.pressed = { press, sound: Math.max(sound, 0), slider, query: location.search };
  }
  addEventListener("click", onClick, true);
  return state;
}

export default function ({ parentElement, data, setTriggerValue }) {
  const state = (window.charlmSteps ??= start());
  const { label, turn } = JSON.parse(new TextDecoder().decode(data));
  if (!parentElement.button || turn !== state.turn) Object.assign(state, { turn, pressed: null });
  const button = (parentElement.button ??= parentElement.appendChild(document.createElement("button")));
  Object.assign(button, { className: "add-step", textContent: label, title: "One click of the clicker will lead to this view" });
  button.onclick = ({ detail }) => {
    if (detail > 1) return; // the second half of a double click would replace the first
    setTriggerValue("added", state.pressed ?? { press: null });
    state.pressed = null;
  };
}
