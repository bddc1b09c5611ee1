// The browser's half of tokens.py. Users' text only ever goes into textContent and data attributes.

const MARKS = { " ": "␣", "\n": "↵", "\t": "⇥" };
const element = (tag, className, textContent = "") =>
  Object.assign(document.createElement(tag), { className, textContent });

export default function ({ parentElement, data, setTriggerValue }) {
  const { pieces, colours, strengths, weights, tooltips, captions, selected, clickable, size } = JSON.parse(
    new TextDecoder().decode(data),
  );
  const root = parentElement.querySelector(".tokens") ?? parentElement.appendChild(element("div", "tokens"));
  const tip = element("div", "tip");
  root.style.fontSize = `${size}rem`;
  root.classList.toggle("clickable", clickable);
  root.classList.toggle("captioned", !!captions);
  if (clickable || weights || tooltips) root.tabIndex = 0;

  root.replaceChildren(tip);
  const spans = pieces.map((piece, i) => {
    const span = element("span", "token");
    for (const part of piece.split(/([ \n\t])/)) {
      if (part) span.append(Object.hasOwn(MARKS, part) ? element("i", "", MARKS[part]) : part);
    }
    span.dataset.index = i;
    if (captions) span.dataset.caption = captions[i];
    span.style.setProperty("--colour", colours[i % colours.length]);
    root.append(span);
    if (piece.includes("\n")) root.append(element("br", ""));
    return span;
  });

  let pointed = null;
  function point(index) {
    pointed = index;
    const focus = index ?? selected;
    const tints = (weights && focus !== null && weights[focus]) || strengths;
    spans.forEach((span, i) => {
      span.style.setProperty("--strength", tints?.[i] ?? 0);
      span.classList.toggle("pointed", i === focus || (clickable && i === selected));
    });
    tip.textContent = (index !== null && tooltips?.[index]) || "";
    if (!tip.textContent) return;
    const box = spans[index].getBoundingClientRect();
    const below = box.bottom + tip.offsetHeight + 12 < innerHeight;
    tip.style.left = `${Math.min(box.left, innerWidth - tip.offsetWidth - 8)}px`;
    tip.style.top = `${below ? box.bottom + 6 : box.top - tip.offsetHeight - 6}px`;
  }
  const choose = () => clickable && pointed !== null && setTriggerValue("clicked", pointed);
  const pointAt = ({ target }) => {
    const span = target.closest(".token");
    if (span) point(Number(span.dataset.index));
    return span;
  };

  root.onpointerover = pointAt;
  root.onpointerleave = root.onblur = () => point(null);
  root.onclick = event => pointAt(event) && choose();
  root.onkeydown = event => {
    const move = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (move) point(Math.max(0, Math.min(pieces.length - 1, (pointed ?? selected ?? -1) + move)));
    if (event.key === "Enter") choose();
  };
  point(null);
}
