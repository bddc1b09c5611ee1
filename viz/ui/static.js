// A text slide, as HTML that the server has made safe. `st.html` would remove its MathML.

const SMALLEST = 16; // pixels

// A long text gets smaller type until it fits.
function fit(slide) {
  const words = slide.querySelector(".words");
  slide.style.fontSize = "";
  let size = parseFloat(getComputedStyle(slide).fontSize);
  while (words?.offsetHeight > slide.clientHeight && (size *= 0.95) >= SMALLEST) slide.style.fontSize = `${size}px`;
}

export default function ({ parentElement, data }) {
  const box = (parentElement.box ??= parentElement.appendChild(document.createElement("div")));
  box.innerHTML = JSON.parse(new TextDecoder().decode(data)).html;
  parentElement.observer?.disconnect();
  parentElement.observer = new ResizeObserver(([{ target }]) => fit(target));
  parentElement.observer.observe(box.firstElementChild);
}
