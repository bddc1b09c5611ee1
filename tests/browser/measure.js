// What a full room could not read: words under 14 pixels, words on other words or on pictures, and words that a chart's edge cuts off.
() => {
  const pen = document.createElement("canvas").getContext("2d");
  const words = [];
  const faults = [];
  const walker = document.createTreeWalker(document.querySelector(".stApp"), NodeFilter.SHOW_TEXT);
  while (walker.nextNode()) {
    const node = walker.currentNode;
    const [parent, text] = [node.parentElement, node.data.replaceAll("\u200b", " ").trim()];
    if (!text || !parent.checkVisibility({ opacityProperty: true, visibilityProperty: true })) continue;
    const style = getComputedStyle(parent);
    if (style.fontFamily.includes("Material")) continue; // an icon
    const range = new Range();
    range.setStart(node, node.data.indexOf(text));
    range.setEnd(node, node.data.indexOf(text) + text.length);
    pen.font = `${style.fontWeight} ${style.fontSize} ${style.fontFamily}`;
    const ink = pen.measureText(text);
    const plot = parent.closest(".plot");
    const turn = parent.getScreenCTM?.() ?? { a: 1, b: 0 };
    for (let { left, right, top, bottom } of range.getClientRects()) {
      if (!turn.b) {
        top += ink.fontBoundingBoxAscent - ink.actualBoundingBoxAscent;
        bottom -= ink.fontBoundingBoxDescent - ink.actualBoundingBoxDescent;
      } else if (Math.abs(turn.b) > 0.99) [left, right] = [left + 3, right - 3];
      else [left, right, top, bottom] = [(left + right) / 2 - 4, (left + right) / 2 + 4, top + 4, bottom - 4];
      const box = { left, right, top, bottom };
      if (!plot && clipped(parent, box)) continue;
      if (parseFloat(style.fontSize) < 14) faults.push(`"${text}" is ${style.fontSize}`);
      const edge = plot?.getBoundingClientRect();
      if (edge && Math.max(edge.left - left, right - edge.right, edge.top - top, bottom - edge.bottom) > 1.5)
        faults.push(`"${text}" is cut off`);
      if (parent.closest('[class$="tick"], .infolayer, .shapelayer'))
        for (const picture of plot?.querySelectorAll(".hm image, .bars .point path") ?? [])
          if (shared(box, picture.getBoundingClientRect()) > 1.5) faults.push(`"${text}" is on a picture`);
      words.push({ text, line: parent.closest("text") ?? node, ...box });
    }
  }
  for (const [i, a] of words.entries())
    for (const b of words.slice(0, i)) if (a.line !== b.line && shared(a, b) > 1.5) faults.push(`"${a.text}" is on "${b.text}"`);
  return faults;

  function shared(a, b) {
    return Math.min(a.right - b.left, b.right - a.left, a.bottom - b.top, b.bottom - a.top);
  }

  function clipped(element, box) {
    for (; !element.matches(".stMain, .stApp"); element = element.parentElement)
      if (getComputedStyle(element).overflow !== "visible" && shared(box, element.getBoundingClientRect()) < 6) return true;
  }
}
