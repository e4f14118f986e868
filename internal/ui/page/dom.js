// Text from the cluster reaches the page only as text nodes and attribute values, through these helpers.

export const byId = (id) => document.getElementById(id);

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children.flat(Infinity).filter(Boolean));
  return node;
}

export const html = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);

export const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

// set writes an attribute only if it differs, which spares the browser and a screen reader.
export function set(node, name, value) {
  if (node.getAttribute(name) !== String(value)) node.setAttribute(name, value);
}

const drawn = new WeakMap();

// redraw fills a node anew if its data has changed. The focus stays on the element with the same data-key.
export function redraw(node, data, children) {
  const signature = JSON.stringify(data);
  if (drawn.get(node) === signature) return;
  drawn.set(node, signature);
  const focused = node.contains(document.activeElement) && document.activeElement.dataset.key;
  node.replaceChildren();
  fill(node, {}, [children()]);
  if (focused) [...node.querySelectorAll("[data-key]")].find((n) => n.dataset.key === focused)?.focus();
}

export const count = (n, noun) => `${n.toLocaleString("en")} ${noun}${n === 1 ? "" : "s"}`;

export function duration(seconds) {
  const minutes = Math.floor(seconds / 60), hours = Math.floor(minutes / 60);
  if (minutes < 2) return `${Math.max(0, Math.round(seconds))} s`;
  if (hours < 2) return `${minutes} min`;
  return hours < 48 ? `${hours} h ${minutes % 60} min` : `${Math.floor(hours / 24)} days`;
}

const ageOf = (time) => `for ${duration((Date.now() - Date.parse(time)) / 1000)}`;

export const age = (time) => time && html("time", { class: "age", datetime: time, title: new Date(time).toLocaleString() }, ageOf(time));

export function refreshAges() {
  for (const node of document.querySelectorAll("time.age")) node.textContent = ageOf(node.dateTime);
}

export const naturally = new Intl.Collator("en", { numeric: true }).compare;

export const refName = (ref) =>
  `${ref.kind} ${ref.namespace ? ref.namespace + "/" : ""}${ref.name}${ref.host ? " on " + ref.host : ""}`;

// The states of a host, in the order of the legend.
export const states = { done: "Done", stopped: "In a stop", blocked: "Blocked", held: "Held up", queued: "Queued", idle: "Idle" };

export const rackName = (rack) => rack || "No rack";
