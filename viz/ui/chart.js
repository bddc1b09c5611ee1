// The browser's half of chart.py. Streamlit calls the default export again whenever the data or the theme changes.

const LOWEST = 260; // pixels; a chart that fills the window never gets lower
const FILM_SECONDS = 6;
const FEED_MS = 232;
const FIRST_FEEDS_MS = [60, 60, 60, 100]; // a run that has just been started has its first point about now
const RUNNING = '.stApp[data-test-script-state="running"]';
const AT_A_CONTROL = "[class*=st-key-url-]:hover, [role=listbox]:hover, .stButton:hover, .stTextInput input:focus"; // whose change would make the frames useless
const CONFIG = { displayModeBar: false, showTips: false, doubleClick: false, showAxisDragHandles: false };
const AT_ONCE = { frame: { duration: 0, redraw: false }, transition: { duration: 0 }, mode: "immediate" };
const sleep = ms => new Promise(resolve => setTimeout(resolve, ms));

const MARKUP = `
  <div class="plot" role="img"></div>
  <details class="menu">
    <summary aria-label="Save this chart" title="Save this chart">download</summary>
    <div>
      <button value="png">PNG</button><button value="svg">SVG</button>
      <button value="csv">Numbers as CSV</button><button value="html">Animation as HTML</button>
    </div>
  </details>
  <div class="scrubber">
    <button class="play" aria-label="Play">play_arrow</button>
    <span></span><output></output><div class="track"><small></small><input type="range" min="0"></div>
  </div>`;

function loadPlotly(version) {
  window.charlmPlotly ??= new Promise((onload, onerror) => {
    const src = `/charlm/plotly.js?v=${version}`;
    document.head.append(Object.assign(document.createElement("script"), { src, onload, onerror }));
  });
  const fonts = ["Source Sans", "Source Code Pro"].map(font => document.fonts.load(`1em "${font}"`)); // labels are measured in them
  return Promise.all([window.charlmPlotly, ...fonts]);
}

// A copy of a figure in the page's colours and type size. Plotly changes what it is given, so it needs a copy anyway.
function restyle(node, colours, zoom, key = "", parent = "") {
  if (typeof node === "string") return (/color/.test(key) && colours[node]) || node;
  if (typeof node === "number") {
    return /font\.size$|^line\.width$|^margin\./.test(`${parent}.${key}`) ? node * zoom : node;
  }
  if (Array.isArray(node)) return node.map(item => restyle(item, colours, zoom, key, parent));
  if (!node || typeof node !== "object") return node;
  return Object.fromEntries(Object.entries(node).map(([k, value]) => [k, restyle(value, colours, zoom, k, key)]));
}

class Chart {
  constructor(parent) {
    this.root = Object.assign(document.createElement("div"), { className: "chart", innerHTML: MARKUP });
    parent.append(this.root);
    for (const name of ["plot", "menu", "scrubber", "play"]) this[name] = this.root.querySelector(`.${name}`);
    this.input = this.root.querySelector("input");
    this.frames = new Map(); // index -> promise of a figure
    this.resets = 0; // of the zoom

    this.input.onpointerdown = () => Object.assign(this, { dragging: true, playing: false });
    this.input.onpointerup = this.input.onpointercancel = () => Object.assign(this, { dragging: false });
    this.input.oninput = () => this.moveTo(this.input.valueAsNumber);
    this.input.onchange = () => {
      this.playing = false;
      this.commit();
    };
    this.play.onclick = () => (this.playing ? (this.playing = false) : this.run());
    this.menu.lastElementChild.onclick = event => event.target.value && this.save(event.target.value);
    this.menu.onmouseleave = () => (this.menu.open = false);
    this.onKey = event => event.key === "Escape" && (this.menu.open = false);
    window.addEventListener("keydown", this.onKey);
    // A clicker's press sets the view itself, so a film that it halts does not report where it stood.
    this.halt = () => this.playing && Object.assign(this, { playing: false, halted: true });
    window.addEventListener("charlm-turn", this.halt);

    this.stopForeseeing = foresee(this);
    this.refit = () => this.fit() && this.paint();
    this.observer = new ResizeObserver(() => requestAnimationFrame(this.refit));
    for (const box of [this.root, this.root.closest(".stMainBlockContainer")]) if (box) this.observer.observe(box);
    window.addEventListener("resize", this.refit);
  }

  update({ options, figure }, send) {
    const before = this.options?.slider;
    const slider = options.slider;
    const newFeed = options.feed && options.feed !== this.options?.feed;
    if (options.subject !== this.options?.subject) this.resets++;
    Object.assign(this, { options, send });
    this.root.classList.toggle("clickable", options.clickable);
    this.root.classList.toggle("film", !!slider);
    this.plot.ariaLabel = options.name.replaceAll("-", " ");
    this.fit();
    if (newFeed) this.follow(options.feed, figure.data.at(-1)?.x);
    if (!slider) return this.show(figure);

    if (slider.token !== before?.token) {
      this.frames = new Map();
      this.awaited = null;
    }
    if (slider.token !== before?.token || slider.index !== before.index) this.prefetch(slider);
    if (!this.frames.has(slider.index)) this.frames.set(slider.index, Promise.resolve(figure));
    if (this.awaited === slider.index) this.awaited = null;
    this.input.max = slider.labels.length - 1;
    this.input.ariaLabel = this.scrubber.querySelector("span").textContent = slider.label;
    this.root.querySelector("output").style.minWidth = `${Math.max(...slider.labels.map(text => text.length))}ch`;
    const mark = Object.assign(this.scrubber.querySelector("small"), { textContent: slider.labels[slider.mark] ?? "" });
    mark.style.setProperty("--at", slider.mark / this.input.max);
    const busy = this.dragging || this.playing || this.awaited != null; // the user is ahead of the server
    this.moveTo(busy ? this.input.valueAsNumber : slider.index);
  }

  // Drawing

  fit() {
    const zoom = parseFloat(getComputedStyle(document.documentElement).fontSize) / 16;
    const top = this.root.getBoundingClientRect().top + (this.root.closest(".stMain")?.scrollTop ?? 0);
    const room = innerHeight - top - this.scrubber.offsetHeight - (this.options.reserve + 10) * zoom;
    const filling = room > 0 ? Math.max(room, LOWEST * zoom) : 1.5 * LOWEST * zoom;
    const height = Math.floor(this.options.height ? this.options.height * zoom : filling);
    const size = { width: this.root.clientWidth, height, zoom };
    const changed = JSON.stringify(size) !== JSON.stringify(this.size);
    this.size = size;
    this.plot.style.height = `${height}px`;
    return changed;
  }

  show(figure) {
    this.figure = figure;
    return this.paint();
  }

  // Calls that come while a picture is being drawn collapse into one, so a fast drag never queues up.
  async paint() {
    this.stale = true;
    if (this.painting) return;
    this.painting = true;
    try {
      await loadPlotly(this.options.plotly);
      while (this.stale && this.figure && this.size.width && this.root.isConnected) {
        this.stale = false;
        await this.react();
        await new Promise(requestAnimationFrame);
      }
    } finally {
      this.painting = false;
    }
  }

  async react() {
    const { width, height, zoom } = this.size;
    const dark = getComputedStyle(this.root).colorScheme === "dark";
    const look = [this.figure, width, height, zoom, dark, this.resets];
    if (look.every((part, i) => part === this.look?.[i])) return;
    this.look = look;
    const { data, layout } = restyle(this.figure, dark ? this.options.dark : {}, zoom);
    Object.assign(layout, { width, height, uirevision: `${layout.uirevision} ${this.resets}` });
    this.light();
    await this.redraw(data, layout);
    this.root.dispatchEvent(new CustomEvent("charlm-drawn", { bubbles: true, detail: this.plot }));
    this.plot.removeAllListeners("plotly_click");
    this.plot.removeAllListeners("plotly_doubleclick");
    this.plot.on("plotly_doubleclick", () => ++this.resets && this.paint()); // Plotly's reset takes the first figure's axes
    this.plot.on("plotly_click", ({ points: [point] }) => {
      const { curveNumber: trace, x, y, customdata: custom } = point;
      if (this.options.clickable) this.send("clicked", { trace, x, y, custom, meta: point.data.meta });
    });
    this.plot.removeAllListeners("plotly_hover");
    this.plot.removeAllListeners("plotly_unhover");
    this.plot.on("plotly_hover", ({ points: [point] }) => this.light(point.customdata));
    this.plot.on("plotly_unhover", () => this.light());
    this.root.dataset.drawn = Number(this.root.dataset.drawn ?? 0) + 1;
  }

  // Plotly draws everything anew for each new figure. Two kinds of change need far less: the points of a run that trains,
  // and shapes that move over a picture, whose axes are all fixed.
  async redraw(data, layout) {
    const { shapes = [], uirevision, ...frame } = layout;
    const points = data.map(({ x, y }) => ({ x, y }));
    const parts = { points, marks: [shapes, uirevision], rest: [data.map(({ x, y, ...style }) => style), frame] };
    const before = this.drawn;
    this.drawn = Object.fromEntries(Object.entries(parts).map(([name, part]) => [name, JSON.stringify(part)]));
    const same = (...names) => names.every(name => this.drawn[name] === before?.[name]);
    if (same("rest", "points", "marks")) return;
    const fixed = Object.keys(frame).every(key => !/^[xy]axis/.test(key) || (frame[key].range && frame[key].fixedrange));
    if (same("rest", "points") && frame.xaxis && frame.yaxis && fixed) await Plotly.relayout(this.plot, { shapes });
    else if (same("rest", "marks") && this.options.feed) await Plotly.animate(this.plot, { data: points }, AT_ONCE);
    else keepLegible(await Plotly.react(this.plot, data, layout, CONFIG));
  }

  // A shape with an opacity of 0 shows, under the words, while the pointer is on a point whose customdata is its name.
  light(pointed) {
    this.veil?.remove();
    const index = this.plot.layout?.shapes?.findIndex(({ opacity, name }) => opacity === 0 && name === pointed);
    this.veil = this.plot.querySelector(`.shapelayer path[data-index="${index}"]`)?.cloneNode();
    if (!this.veil) return;
    this.veil.style.opacity = 0.75;
    this.plot.querySelector(".scatterlayer").before(this.veil);
  }

  async follow(token, points) {
    const current = () => token === this.options.feed && this.root.isConnected;
    const first = points?.length || points?.bdata ? [] : [...FIRST_FEEDS_MS]; // hurry only for the first point
    const pause = () => sleep(first.shift() ?? FEED_MS);
    for (let due = pause(); await due, current(); ) {
      due = pause();
      const news = await fetch(`/charlm/feed/${token}`).then(reply => reply.json()).catch(() => null);
      if (!news || !current()) continue;
      if (news.last) return this.send("ended", token);
      for (const [name, html] of Object.entries(news.html)) {
        const place = document.getElementById(`live-${name}`);
        if (place && place.shown !== html) place.innerHTML = place.shown = html; // or a click in it could be lost
      }
      await this.show(news.figure);
    }
  }

  // The slider

  frame(index) {
    const frames = this.frames;
    if (!frames.has(index)) {
      const request = fetch(`/charlm/film/${this.options.slider.token}/${index}`).then(reply => reply.json());
      frames.set(index, request.catch(() => void frames.delete(index)));
    }
    return frames.get(index);
  }

  // Nearest frames first and one at a time, so that another control's redraw waits for one frame at most.
  async prefetch({ token, index, labels, ahead }) {
    await sleep(350);
    await loadPlotly(this.options.plotly);
    for (const i of [...labels.keys()].sort((a, b) => Math.abs(a - index) - Math.abs(b - index)).slice(0, ahead)) {
      while (document.querySelector(this.scrubber.matches(":hover, :focus-within") ? RUNNING : `${RUNNING}, ${AT_A_CONTROL}`)) await sleep(30);
      if (token !== this.options.slider?.token || index !== this.options.slider.index || !this.root.isConnected) return;
      await this.frame(i);
    }
  }

  async moveTo(index) {
    const { labels } = this.options.slider;
    this.input.value = index;
    this.input.style.setProperty("--filled", index / (labels.length - 1));
    this.input.ariaValueText = this.root.querySelector("output").textContent = labels[index];
    // While one missing frame is on its way, a drag asks for no others: only for where it has got to by then.
    if (!this.frames.has(index) && this.fetching) return;
    const frames = this.frames;
    const missing = !frames.has(index);
    this.fetching ||= missing;
    const figure = await this.frame(index);
    if (missing) this.fetching = false;
    if (!this.options.slider) return;
    if (frames !== this.frames || index !== this.input.valueAsNumber) {
      if (missing) await this.moveTo(this.input.valueAsNumber);
    } else if (figure) await this.show(figure);
  }

  commit() {
    const { values, index } = this.options.slider;
    const chosen = this.input.valueAsNumber;
    if (chosen === index && this.awaited == null) return this.moveTo(index);
    this.awaited = chosen;
    this.send("moved", values[chosen]);
  }

  async run() {
    if (this.play.textContent === "pause") return; // the last run is still winding down
    const last = () => Number(this.input.max);
    const going = () => this.playing && this.root.isConnected && this.options.slider;
    Object.assign(this.play, { textContent: "pause", ariaLabel: "Pause" });
    Object.assign(this, { playing: true, halted: false });
    let index = this.input.valueAsNumber === last() ? 0 : this.input.valueAsNumber + 1;
    for (; index <= last() && going(); index++) {
      await Promise.all([this.moveTo(index), sleep(Math.min(450, (1000 * FILM_SECONDS) / last()))]);
    }
    Object.assign(this.play, { textContent: "play_arrow", ariaLabel: "Play" });
    this.playing = false;
    if (this.root.isConnected && this.options.slider && !this.dragging && !this.halted) this.commit();
  }

  // Saving

  save(format) {
    this.menu.open = false;
    const { name, slider } = this.options;
    const film = slider && `/charlm/film/${slider.token}?start=${this.input.value}`;
    saveChart(format, { plot: this.plot, figure: this.figure, name, film });
  }

  async close() {
    this.observer.disconnect();
    this.stopForeseeing();
    window.removeEventListener("resize", this.refit);
    window.removeEventListener("keydown", this.onKey);
    window.removeEventListener("charlm-turn", this.halt);
    this.root.remove();
    do await sleep(50);
    while (this.painting); // Plotly fails if it is purged in the middle of a picture
    window.Plotly?.purge(this.plot);
  }
}

export default function ({ parentElement, data, setTriggerValue }) {
  const chart = (parentElement.chart ??= new Chart(parentElement));
  chart.update(JSON.parse(new TextDecoder().decode(data)), setTriggerValue);
  const call = (chart.call = {});
  return () => {
    if (call !== chart.call) return; // Streamlit also ends a call that a newer one has overtaken
    chart.close();
    delete parentElement.chart;
  };
}
