// Turns the pages of a handout. The app's own components draw in it, and this file stands in for their server.

const $ = selector => document.querySelector(selector);
const { slides, parts } = JSON.parse($("#talk").textContent);
const shots = slides.flatMap((slide, at) => slide.shots.map((shot, click) => ({ ...shot, slide, number: at + 1, click })));
const stage = $(".stMainBlockContainer");
const upright = matchMedia("(max-width: 700px)");
const TAKES_ARROWS = ".scrubber input, .tokens";
const SWIPE = 50; // pixels
let current = -1;
let start; // the stop at which the slider stands at first
let turns = 0; // a scene that is unpacked too late is not shown

async function unpacked(name) {
  const bytes = Uint8Array.from(atob(parts[name]), letter => letter.charCodeAt(0));
  return withFiles(await new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"))).text());
}

async function withFiles(text) {
  const pieces = text.split(/charlm-part:([0-9a-f]{16})/);
  return (await Promise.all(pieces.map((piece, i) => (i % 2 && piece in parts ? unpacked(piece) : piece)))).join("");
}

async function scene(shot, stop) {
  const root = Object.assign(document.createElement("div"), { innerHTML: await withFiles(shot.scenes[stop]) });
  const heading = root.querySelector(".heading");
  if (heading) heading.outerHTML = shot.heading;
  for (const host of root.querySelectorAll("[data-component]")) {
    host.data = JSON.parse(await unpacked(host.dataset.part));
    if (host.data.figure && matchMedia("(pointer: coarse)").matches) host.data.figure.layout.dragmode = false; // a drag is a swipe
  }
  return root;
}

// What the chart asks the server for: plotly, and the frames behind its slider.
window.charlmPlotly = Promise.resolve();
window.fetch = async address => {
  const [at, stop] = address.split("/").slice(-2);
  const hosts = (await scene(shots[at], stop)).querySelectorAll("[data-component]");
  return new Response(JSON.stringify([...hosts].find(host => host.dataset.key === shots[at].film.chart)?.data.figure));
};

// Whatever holds a component stays where it is, so that a chart updates in place and its slider keeps the focus.
function patch(old, wanted) {
  const holds = node => node.matches?.("[data-component], :has([data-component])");
  const [before, after] = [old, wanted].map(parent => [...parent.childNodes]);
  for (const [i, node] of after.entries()) {
    const known = before[i];
    if (known?.isEqualNode(node) && !holds(node)) continue;
    if (!known) old.append(node);
    else if (known.dataset?.key && known.dataset.key === node.dataset?.key) known.data = node.data;
    else if (holds(known) && holds(node) && !known.data && !node.data && known.className === node.className) patch(known, node);
    else known.replaceWith(node);
  }
  for (const extra of before.slice(after.length)) extra.remove();
}

const mounted = new Map(); // host -> what its component wants called at the end

function mount(host) {
  const isChart = host.dataset.component === "chart";
  if (isChart && !host.firstChild) host.innerHTML = '<div><div class="overview" aria-hidden="true"></div></div>';
  const data = isChart ? chartData(host) : host.data;
  const given = { parentElement: isChart ? host.firstChild : host, data: new TextEncoder().encode(JSON.stringify(data)), setTriggerValue() {} };
  mounted.set(host, components[host.dataset.component](given));
}

// On an upright phone a chart is drawn wider than the screen. A plain one is shrunk to fit, and a wide one scrolls.
function chartData(host) {
  const { options, figure } = host.data;
  const { film } = shots[current];
  const slider = film?.chart === host.dataset.key ? { ...film.slider, index: start, token: `${turns}/${current}`, ahead: 0 } : null;
  let { height, reserve } = options;
  if (upright.matches) {
    const { title, xaxis, yaxis, xaxis2 } = figure.layout;
    const plain = !xaxis2 && !title?.text && (xaxis?.title?.text || yaxis?.title?.text); // no panels, diagram or long line
    const width = plain ? 500 : 1100;
    height ??= 440;
    host.classList.toggle("wide", !plain);
    host.style.cssText = `--width: ${width}px; --height: ${height}px; --room: ${host.clientWidth}px; --fit: ${host.clientWidth / width}`;
  } else reserve += $(".speaker").offsetHeight;
  return { ...host.data, options: { ...options, slider, height, reserve, subject: current } };
}

// Above a wide chart stands a small copy of the whole, in which a tap chooses the part to see.
function drawOverview({ target, detail: plot }) {
  const host = target.closest("[data-component]");
  const overview = host.querySelector(".overview");
  // A copy has the ids of the chart's clips and patterns, so one that is out of sight must not stay.
  const layers = upright.matches && host.matches(".wide") ? [...plot.querySelectorAll(".main-svg")] : [];
  overview.replaceChildren(...layers.map(layer => layer.cloneNode(true)));
  overview.onclick = ({ offsetX }) => host.scrollTo({ left: (offsetX * host.scrollWidth) / host.clientWidth - host.clientWidth / 2, behavior: "smooth" });
  host.onscroll = () => overview.style.setProperty("--scrolled", `${host.scrollLeft}px`);
}

async function show(stop, dragged) {
  const turn = dragged ? turns : ++turns;
  const wanted = await scene(shots[current], stop);
  if (turn !== turns || (dragged && stop !== dragged.valueAsNumber)) return false;
  patch(stage, wanted);
  for (const [host, close] of mounted) if (!host.isConnected) mounted.delete(host), close?.();
  for (const host of stage.querySelectorAll("[data-component]")) if (!host.contains(dragged ?? null)) mount(host);
  return true;
}

async function open(at, forward) {
  const shot = shots[at];
  const sameSlide = shot.slide === shots[current]?.slide;
  current = at;
  dispatchEvent(new Event("charlm-turn")); // a chart stops playing
  for (const audio of document.querySelectorAll("audio")) audio.pause();
  history.replaceState(null, "", `#${shot.number}${shot.click ? `.${shot.click}` : ""}`);
  $("#place").textContent = `${shot.number} / ${slides.length}`;
  const left = shot.slide.shots.length - 1 - shot.click;
  $(".pager small").textContent = shot.click + left > 12 ? "" : "●".repeat(shot.click) + "○".repeat(left);
  Object.assign($("progress"), { max: shots.length, value: at + 1 });
  Object.assign($(".speaker"), { textContent: shot.slide.speaker_notes ?? "", hidden: !shot.slide.speaker_notes });
  document.body.style.setProperty("--speaker", `${$(".speaker").offsetHeight}px`);
  $("#previous").disabled = at === 0;
  $("#next").disabled = at === shots.length - 1;
  // Coming back to a step that plays shows what it left.
  start = !forward && shot.press === "play" ? shot.scenes.length - 1 : (shot.film?.slider.index ?? 0);
  if (!(await show(start))) return;
  if (!sameSlide) for (const each of document.querySelectorAll(".stMain, .wide")) each.scrollTo(0, 0);
  if (forward && shot.press) press(shot);
}

// A training is pressed by playing its recording.
async function press({ press, sound }) {
  const turn = turns;
  const button = () => (press === "sound" ? stage.querySelectorAll("[data-sound]")[sound] : stage.querySelector('.film .play[aria-label="Play"]'));
  for (let tries = 0; tries < 100; tries++) {
    await new Promise(resolve => setTimeout(resolve, 50));
    if (turn !== turns) return;
    if (!button() || stage.querySelector(".chart:not([data-drawn])")) continue;
    if (press === "sound" && button().closest(".wide")) button().scrollIntoView({ inline: "start", block: "nearest", behavior: "smooth" });
    return button().click();
  }
}

const turn = by => shots[current + by] && open(current + by, by > 0);
const redraw = () => open(current);

function followLink() {
  const [number, click = 0] = location.hash.slice(1).split(".").map(Number);
  $("#contents").togglePopover(false);
  open(Math.max(0, shots.findIndex(shot => shot.number === number && shot.click === click)));
}

// The rest of the page follows the slider, whose label changes with each stop.
new MutationObserver(changes => {
  const slider = changes.find(change => change.target.matches(".film output"))?.target.closest(".chart").querySelector("input");
  if (slider?.valueAsNumber < shots[current].scenes.length) show(slider.valueAsNumber, slider);
}).observe(stage, { subtree: true, childList: true });

function onKey(event) {
  const arrows = event.target.closest(TAKES_ARROWS) ? {} : { ArrowRight: 1, ArrowLeft: -1, Home: -current, End: shots.length - 1 - current };
  const by = { PageDown: 1, PageUp: -1, ...arrows }[event.key];
  if (!by || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  turn(by);
}

// A swipe is left alone where it moves a slider, scrolls a wide table or chart, or pans a page that is zoomed in.
let swipe;
function onTouch({ touches, target }) {
  const wide = target.closest(".overview") ? null : target.closest("pre, .table, .math, .wide");
  const taken = touches.length > 1 || visualViewport.width < 0.95 * innerWidth || target.closest(".scrubber") || wide?.scrollWidth > wide?.clientWidth;
  swipe = taken ? null : { x: touches[0].clientX, y: touches[0].clientY };
}
function onRelease({ changedTouches: [end] }) {
  const [across, down] = swipe ? [swipe.x - end.clientX, swipe.y - end.clientY] : [0, 0];
  if (Math.abs(across) > Math.max(SWIPE, 2 * Math.abs(down))) turn(Math.sign(across));
}

// A phone on its side shows the slide as a projector does.
const sideways = matchMedia("(pointer: coarse) and (orientation: landscape) and (max-device-height: 600px)");
sideways.onchange = () => ($("[name=viewport]").content = sideways.matches ? "width=1280" : "width=device-width, initial-scale=1");
sideways.onchange();

const dark = matchMedia("(prefers-color-scheme: dark)");
function setTheme(isDark) {
  document.documentElement.style.colorScheme = isDark ? "dark" : "light";
  if (current >= 0) redraw();
}
dark.onchange = () => setTheme(dark.matches);
dark.onchange();

$("#theme").onclick = () => setTheme(document.documentElement.style.colorScheme !== "dark");
$("#previous").onclick = () => turn(-1);
$("#next").onclick = () => turn(1);
$("#contents ol").onclick = () => $("#contents").togglePopover(false);
upright.onchange = redraw;
addEventListener("charlm-drawn", drawOverview);
addEventListener("keydown", onKey, true);
addEventListener("touchstart", onTouch, { capture: true, passive: true });
addEventListener("touchend", onRelease, true);
addEventListener("hashchange", followLink);
followLink();
