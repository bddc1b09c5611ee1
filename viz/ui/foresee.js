// The browser's half of `chart.foresee`: a control's next picture is fetched as the pointer goes down on the choice, and
// drawn as it comes up. The rerun then brings the same figure, which is not drawn again. Returns what stops the listening.

function foresee(chart) {
  let pressed;

  function onDown({ target, button }) {
    pressed = null;
    const choice = target.closest?.("[role=option], .stButtonGroup button");
    const control = choice?.matches("button") ? choice : document.querySelector("[role=combobox][aria-expanded=true]");
    const film = chart.options.foreseen?.[control?.closest("[class*=st-key-url-]")?.className.match(/st-key-url-(\S+)/)[1]];
    const index = film?.labels.indexOf(choice?.textContent) ?? -1;
    const behind = chart.foreseen === chart.options || chart.awaited != null || chart.playing; // the server, of the screen
    if (button || index < 0 || index === film.index || behind || document.querySelector(RUNNING)) return;
    const figure = fetch(`/charlm/film/${film.token}/${index}`).then(reply => reply.json()).catch(() => null);
    pressed = { choice, figure, options: chart.options };
  }

  async function onUp({ target }) {
    if (!pressed?.choice.contains(target)) return;
    const { options } = pressed;
    chart.foreseen = options;
    const figure = await pressed.figure;
    if (!figure || options !== chart.options) return;
    options.subject++; // as the server will, so that a zoom ends once
    chart.resets++;
    chart.show(figure);
  }

  const listening = new AbortController();
  addEventListener("pointerdown", onDown, { capture: true, signal: listening.signal });
  addEventListener("pointerup", onUp, { capture: true, signal: listening.signal });
  return () => listening.abort();
}
