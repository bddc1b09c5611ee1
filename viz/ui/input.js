// Rules for the mouse and the keyboard that hold on every page. navigation.js starts them once, and calls what
// `watchInput` returns whenever the page has been drawn.

function watchInput() {
  // The page can change between the two clicks of a double click. The second is not for what has taken the place.
  let first;
  function onClick(event) {
    const pressed = event.target.closest?.(".stButton button");
    if (event.detail <= 1) first = pressed;
    else if (pressed && pressed !== first) return event.stopPropagation();
    if (!pressed?.closest(".st-key-counted")) return;
    if (!waiting) return void (waiting = []);
    waiting.push(pressed);
    event.stopPropagation();
  }

  // Streamlit merges presses that come quickly. In a container with the key "counted", each waits for the last one's page.
  let waiting = null;
  function drawn() {
    const presses = waiting ?? [];
    waiting = null;
    for (const button of presses) if (button.isConnected) button.click();
  }

  // A dialog hears Escape only while it has the focus, which a Download button drops.
  function onKey(event) {
    if (event.key !== "Escape" || event.target !== document.body) return;
    document.querySelector('.stDialog [aria-label="Close"]')?.click();
  }

  addEventListener("click", onClick, true);
  addEventListener("keydown", onKey);
  return () => waiting && setTimeout(drawn);
}
