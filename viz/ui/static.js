// HTML that the server has made safe. `st.html` would remove its MathML.

export default function ({ parentElement, data }) {
  const box = (parentElement.box ??= parentElement.appendChild(document.createElement("div")));
  box.innerHTML = JSON.parse(new TextDecoder().decode(data)).html;
}
