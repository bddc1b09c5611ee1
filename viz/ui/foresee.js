// The browser's half of `chart.foresee`: a control's next pictures are fetched while the user is at it, and one is drawn as
// the choice is made. The rerun then brings the same figure, which is not drawn again. Returns what stops the listening.

const OPEN_LIST = "[role=combobox][aria-expanded=true]";
const NEAREST = 3; // options on each side of the one that is pointed at

function foresee(chart) {
  let fetching = false;
  let pressed;

  // The frame that an option or a button leads to.
  function aimOf(target) {
    const choice = target?.closest?.("[role=option], .stButtonGroup button, .stButton button:enabled");
    const control = choice && !choice.matches("button") ? document.querySelector(OPEN_LIST) : choice;
    const film = chart.options.foreseen?.[keyOf(control)];
    const index = film && (choice.closest(".stButton") ? 0 : film.labels.indexOf(choice.textContent));
    return index >= 0 ? { choice, film, index, options: chart.options } : null;
  }

  const keyOf = control => control?.closest("[class*=st-key-]")?.className.match(/st-key-(?:url-)?(\S+)/)[1];
  const marked = () => document.getElementById(document.querySelector(OPEN_LIST)?.getAttribute("aria-activedescendant"));

  function frame(film, index) {
    film.frames ??= [];
    return (film.frames[index] ??= fetch(`/charlm/film/${film.token}/${index}`).then(reply => reply.json()).catch(() => null));
  }

  // One at a time, so that the frame which is chosen in the end waits for one other at most.
  async function fetchAhead() {
    if (fetching || chart.foreseen === chart.options) return;
    const aim = [document.querySelector("[role=option]:hover, button:hover"), marked(), document.activeElement].map(aimOf).find(Boolean);
    const film = aim?.film ?? chart.options.foreseen?.[keyOf(document.querySelector(OPEN_LIST))];
    if (!film) return;
    const distance = i => Math.abs(i - (aim ?? film).index);
    const missing = [...film.labels.keys()].filter(i => i !== film.index && !film.frames?.[i] && distance(i) <= NEAREST);
    if (!missing.length) return;
    fetching = true;
    await frame(film, missing.sort((a, b) => distance(a) - distance(b))[0]);
    fetching = false;
    if (chart.root.isConnected) fetchAhead();
  }

  // A choice that can be drawn at once: it changes something, and the server is not behind the screen.
  function choose(target) {
    const aim = aimOf(target);
    const behind = chart.foreseen === chart.options || chart.awaited != null || chart.playing || document.querySelector(RUNNING);
    return aim && aim.index !== aim.film.index && !behind ? { ...aim, figure: frame(aim.film, aim.index) } : null;
  }

  async function draw(chosen) {
    if (!chosen) return;
    const options = (chart.foreseen = chosen.options);
    const figure = await chosen.figure;
    if (!figure || options !== chart.options) return;
    options.subject++; // as the server will, so that a zoom ends once
    chart.resets++;
    chart.show(figure);
  }

  const listening = new AbortController();
  const on = (type, listener) => addEventListener(type, listener, { capture: true, signal: listening.signal });
  on("pointerdown", ({ target, button }) => (pressed = button || target.closest?.(".stButton") ? null : choose(target)));
  on("pointerup", ({ target }) => pressed?.choice.contains(target) && draw(pressed));
  on("click", ({ target }) => target.closest?.(".stButton") && draw(choose(target)));
  on("keydown", ({ key }) => key === "Enter" && draw(choose(marked())));
  for (const type of ["pointerover", "click", "keyup", "charlm-drawn"]) on(type, () => setTimeout(fetchAhead));
  return () => listening.abort();
}
