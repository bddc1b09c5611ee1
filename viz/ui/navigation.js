// The browser's half of navigation.py, and the only code that writes the address bar.

const here = () => location.pathname + location.search;

function start() {
  const state = { visit: "", actions: 0, number: 0 };

  // Until the server has heard of this visit, whatever it says about the address is out of date.
  function report(resume = false) {
    Object.assign(state, { visit: crypto.randomUUID(), actions: 0, number: 0 });
    document.documentElement.dataset.arriving = "";
    state.send("visit", { id: state.visit, address: here(), resume });
  }

  state.go = (address, resume) => {
    history.pushState(null, "", address);
    report(resume);
    document.querySelector(".stMain")?.scrollTo(0, 0);
  };

  function onHistory(event) {
    event.stopImmediatePropagation(); // Streamlit would run the page once more
    report();
  }

  function onClick(event) {
    const link = event.target.closest?.("nav.pages a");
    if (!link || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
    event.preventDefault();
    if (link.pathname !== location.pathname) state.go(link.pathname, true);
  }

  state.drawn = watchInput();
  addEventListener("popstate", onHistory, true);
  addEventListener("click", onClick, true);
  // After a restart of the app, the page on screen is that of a session which is gone.
  const app = document.querySelector(".stApp");
  const watcher = new MutationObserver(() => app.dataset.testConnectionState === "CONNECTED" && report());
  watcher.observe(app, { attributeFilter: ["data-test-connection-state"] });
  return state;
}

function hear(state, { visit, actions, address, phase, number }) {
  if (visit !== state.visit) return;
  if (phase === "drawn") delete document.documentElement.dataset.arriving;
  if (number <= state.number) return;
  if (phase === "drawn") state.drawn();
  if (address !== here()) history[actions > state.actions ? "pushState" : "replaceState"](null, "", address);
  Object.assign(state, { actions, number });
}

export default function ({ parentElement, setStateValue }) {
  const state = Object.assign((window.charlmNavigation ??= start()), { send: setStateValue });
  const bar = parentElement.closest(".st-key-navigation");
  const read = () => bar.querySelectorAll("[data-view]").forEach(each => hear(state, JSON.parse(each.dataset.view)));
  state.reader?.disconnect();
  state.reader = new MutationObserver(read);
  state.reader.observe(bar, { subtree: true, childList: true });
  read();
}
