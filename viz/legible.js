// Only the browser knows how much room a figure gets. Labels that have none are left out, until a zoom makes some.

const SMALLEST_TYPE = 14; // pixels

function keepLegible(plot) {
  if (!plot.legible) plot.on("plotly_relayout", () => keepLegible(plot));
  plot.legible = true;
  for (const spent of plot.querySelectorAll(".textpoint:empty")) spent.remove(); // or plotly skips its next label
  for (const heatmap of plot.querySelectorAll("g.hm")) fitToCells(plot, heatmap);
  keepApart([...plot.querySelectorAll('[class$="tick"] > text, .bartext, .textpoint > text')]);
}

// A heatmap shows all of its numbers or none.
function fitToCells(plot, heatmap) {
  const labels = [...heatmap.querySelectorAll("text")];
  if (!labels.length) return;
  const { trace } = heatmap.__data__[0];
  const { xaxis, yaxis } = plot._fullLayout._plots[trace.xaxis + trace.yaxis];
  const [width, height] = [xaxis, yaxis].map(axis => Math.abs(axis.c2p(1) - axis.c2p(0)));
  const pen = (fitToCells.pen ??= new OffscreenCanvas(1, 1).getContext("2d"));
  pen.font = `100px ${trace.textfont.family}`;
  const shapes = new Set(labels.map(label => label.textContent.replace(/\d/g, "0"))); // all digits are equally wide
  const ems = Math.max(...[...shapes].map(text => pen.measureText(text).width)) / 100;
  const fitting = Math.min((width - trace.xgap - 1) / ems, height - 1);
  const size = Math.floor(Math.max(SMALLEST_TYPE, Math.min(trace.textfont.size, 0.85 * fitting)));
  for (const label of labels) {
    const { style } = label;
    if (size > fitting) label.remove(); // plotly writes them anew for each picture
    else if (size !== trace.textfont.size) style.fontSize = `${size}px`;
    if (style.fill === "rgb(68, 68, 68)") style.fill = "#0b1220"; // plotly's grey is too weak on blue
  }
}

// Of two labels that collide the first stays. Single letters down an axis make a second column, where two are enough.
function keepApart(labels) {
  for (const label of labels) label.removeAttribute("dx");
  const boxes = labels.map(inkOf);
  const taken = [];
  const free = (a, dx) => !taken.some(b => a.left + dx < b.right && b.left < a.right + dx && a.top < b.bottom && b.top < a.bottom);
  for (const [i, label] of labels.entries()) {
    const box = boxes[i];
    if (!label.textContent.trim()) continue;
    const letter = label.textContent.length === 1 && label.parentNode.matches('[class^="y"]');
    const halfFits = i && 2 * Math.abs(box.top - boxes[i - 1].top) >= box.bottom - box.top;
    const dx = [0, ...(letter && halfFits ? [box.left - box.right - 1] : [])].find(dx => free(box, dx));
    label.style.visibility = dx === undefined ? "hidden" : "";
    if (dx) label.setAttribute("dx", dx);
    if (dx !== undefined) taken.push({ ...box, left: box.left + dx, right: box.right + dx });
  }
}

// A label's box, without the empty room above and below its letters.
function inkOf(label) {
  const { left, right, top, bottom } = label.getBoundingClientRect();
  const room = 0.21 * parseFloat(label.style.fontSize);
  if (/rotate\(-?90/.test(label.getAttribute("transform"))) return { left: left + room, right: right - room, top, bottom };
  return { left: left + 0.5, right: right - 0.5, top: top + room, bottom: bottom - room };
}
