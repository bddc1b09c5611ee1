// Two rules for the mouse and the keyboard that hold on every page. navigation.js starts them once.

function watchInput() {
  // The page can change between the two clicks of a double click. The second is not for what has taken the place.
  let first;
  function onClick(event) {
    const pressed = event.target.closest?.(".stButton button");
    if (event.detail <= 1) first = pressed;
    else if (pressed && pressed !== first) event.stopPropagation();
  }

  // A dialog hears Escape only while it has the focus, which a Download button drops.
  function onKey(event) {
    if (event.key !== "Escape" || event.target !== document.body) return;
    document.querySelector('.stDialog [aria-label="Close"]')?.click();
  }

  addEventListener("click", onClick, true);
  addEventListener("keydown", onKey);
}
