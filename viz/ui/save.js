// A chart's menu. Pictures are copies of what is on screen, and carry the app's fonts inside them.

const MARGIN = 12; // pixels around a picture

async function saveChart(format, { plot, figure, name, film }) {
  const makers = {
    png: async () => rasterised(await picture(plot)),
    svg: () => picture(plot),
    csv: async () => (await fetched("/charlm/csv", { method: "POST", body: JSON.stringify(figure) })).blob(),
    html: async () => {
      const [page, fonts] = await Promise.all([(await fetched(film)).text(), embeddedFonts()]);
      return new Blob([page.replace("<style>", `<style>${fonts}`)], { type: "text/html" });
    },
  };
  try {
    const href = URL.createObjectURL(await makers[format]());
    Object.assign(document.createElement("a"), { href, download: `charlm-${name}.${format}` }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  } catch (error) {
    alert(error.message);
  }
}

async function fetched(url, options) {
  const reply = await fetch(url, options);
  if (reply.status !== 200) throw new Error((await reply.text()) || "The chart has just changed. Please try again.");
  return reply;
}

async function embeddedFonts() {
  const faces = [...document.styleSheets]
    .flatMap(sheet => [...sheet.cssRules])
    .filter(rule => rule instanceof CSSFontFaceRule && /Source (Sans|Code)/.test(rule.style.fontFamily) && rule.style.fontStyle === "normal");
  const embedded = faces.map(async ({ cssText, parentStyleSheet }) => {
    const [, path] = cssText.match(/url\("(.*?)"\)/);
    const font = await (await fetched(new URL(path, parentStyleSheet.href))).blob();
    const reader = new FileReader();
    await new Promise(onload => Object.assign(reader, { onload }).readAsDataURL(font));
    return cssText.replace(path, reader.result);
  });
  return (await Promise.all(embedded)).join("\n");
}

// Plotly draws in three stacked pictures: the data, then titles and legends, then the tooltip, which is left out.
async function picture(plot) {
  const [svg, words] = [...plot.querySelectorAll(".main-svg")].map(layer => layer.cloneNode(true));
  const [style, paper] = ["style", "rect"].map(tag => document.createElementNS(svg.namespaceURI, tag));
  const [width, height] = ["width", "height"].map(side => Number(svg.getAttribute(side)) + 2 * MARGIN);
  setAttributes(paper, { x: -MARGIN, y: -MARGIN, width, height, fill: svg.style.backgroundColor });
  setAttributes(svg, { width, height, viewBox: [-MARGIN, -MARGIN, width, height] });
  svg.prepend(style, paper);
  svg.append(...words.children);
  for (const unseen of svg.querySelectorAll(".draglayer, .zoomlayer")) unseen.remove();
  for (const line of svg.querySelectorAll("path")) line.style.vectorEffect = ""; // it would keep lines thin when enlarged
  style.textContent = await embeddedFonts();
  const text = new XMLSerializer().serializeToString(svg).replace(/[\0-\x08\v\f\x0e-\x1f]/g, "\ufffd"); // XML forbids these
  return new Blob([text], { type: "image/svg+xml" });
}

function setAttributes(element, attributes) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
}

async function rasterised(svg) {
  const image = Object.assign(new Image(), { src: URL.createObjectURL(svg) });
  await image.decode();
  const canvas = new OffscreenCanvas(2 * image.width, 2 * image.height);
  canvas.getContext("2d").drawImage(image, 0, 0, canvas.width, canvas.height);
  URL.revokeObjectURL(image.src);
  return canvas.convertToBlob();
}
