// Building the page. Text from a trace only ever becomes a text node or an attribute's value, never markup.

/** Attributes named "on..." are listeners. Attributes and children that are null, undefined or false are left out. */
function fill(node, attributes, children) {
  const isPresent = (value) => value != null && value !== false;
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else if (isPresent(value)) node.setAttribute(name, value);
  }
  for (const child of children.flat(Infinity).filter(isPresent)) node.append(child);
  return node;
}

function html(tag, attributes = {}, ...children) {
  return fill(document.createElement(tag), attributes, children);
}

function svg(tag, attributes = {}, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

const note = (...children) => html("p", { class: "note" }, children);
const hint = (...children) => html("p", { class: "hint" }, children);

/** `entries` are [label, text]. */
function figureList(entries) {
  const item = ([label, text]) => html("div", {}, html("dt", {}, label), html("dd", {}, text));
  return html("dl", { class: "figures" }, entries.map(item));
}

/** `entries` are [label, the name of a colour in the style sheet]. */
function legend(entries) {
  const item = ([label, colour]) =>
    html("span", {}, html("span", { class: "swatch", style: `background: var(--${colour})` }), label);
  return html("div", { class: "legend" }, entries.map(item));
}

const tooltip = {
  node: document.getElementById("tooltip"),

  /** Beside the pointer of `event`. `entries` are [label, text]. */
  show(event, title, entries) {
    const details = entries.map(([label, text]) => [html("dt", {}, label), html("dd", {}, text)]);
    this.node.replaceChildren(html("strong", {}, title), html("dl", {}, details));
    this.node.hidden = false;
    this.node.style.left = "0";
    const { width, height } = this.node.getBoundingClientRect();
    const below = event.clientY + 16;
    this.node.style.left = `${Math.max(0, Math.min(event.clientX + 12, innerWidth - width - 20))}px`;
    this.node.style.top = `${below + height < innerHeight ? below : Math.max(0, event.clientY - height - 8)}px`;
  },

  hide() {
    this.node.hidden = true;
  },
};
