// The racks, with one button for each host. The whole map is one tab stop.

import { byId, html, naturally, rackName, redraw, refName, set, states } from "./dom.js";

const map = byId("map");
let cells = new Map();
let current; // The name of the host that takes the focus.

function byRack(hosts) {
  const racks = new Map();
  for (const host of hosts.toSorted((a, b) => naturally(a.rack, b.rack) || naturally(a.name, b.name))) {
    if (!racks.has(host.rack)) racks.set(host.rack, []);
    racks.get(host.rack).push(host.name);
  }
  return [...racks];
}

function describe(view, host) {
  const cause = view.causes[host.cause];
  const text = `${host.name}: ${states[host.state]}`;
  if (!cause) return text;
  const own = cause.kind === "Host" && cause.name === host.name;
  return own ? `${text}. ${cause.message}` : `${text}, ${host.phase}. ${refName(cause)}: ${cause.message}`;
}

// drawMap builds the buttons only when the hosts or their racks change.
export function drawMap(view, selected, matches) {
  redraw(map, view.hosts.map((host) => [host.name, host.rack]), () => {
    cells = new Map();
    if (!view.hosts.length) return html("p", { class: "quiet" }, "This cluster has no hosts.");
    return byRack(view.hosts).map(([rack, names]) =>
      html("div", { class: names.length > 64 ? "rack wide" : "rack", role: "group", "aria-label": rackName(rack) },
        html("div", { class: "rack-name", "aria-hidden": true }, rackName(rack)),
        html("div", { class: "slots" }, names.map((name) => {
          cells.set(name, html("button", { type: "button", "data-key": name }));
          return cells.get(name);
        }))));
  });
  map.classList.toggle("roomy", view.hosts.length <= 160);
  if (!cells.has(current)) current = cells.keys().next().value;
  for (const host of view.hosts) {
    const cell = cells.get(host.name);
    set(cell, "class", `cell ${host.state}${matches(host) ? "" : " dim"}`);
    set(cell, "aria-label", describe(view, host));
    set(cell, "aria-current", host.name === selected);
    set(cell, "tabindex", host.name === current ? 0 : -1);
  }
}

export const focusHost = (name) => cells.get(name)?.focus();

function neighbour(cell, key) {
  const all = [...cells.values()], at = all.indexOf(cell), rack = cell.closest(".rack");
  const columns = getComputedStyle(cell.parentElement).gridTemplateColumns.split(" ").length;
  const step = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -columns, ArrowDown: columns, Home: -Infinity, End: Infinity }[key];
  if (step) return all[Math.max(0, Math.min(all.length - 1, at + step))];
  return { PageUp: rack.previousElementSibling, PageDown: rack.nextElementSibling }[key]?.querySelector(".cell");
}

export function onHostChosen(choose) {
  const on = (type, handle) => map.addEventListener(type, (event) => event.target.matches(".cell") && handle(event.target, event));
  const hint = (cell) => (byId("hint").textContent = cell.getAttribute("aria-label"));
  on("click", (cell) => choose(cell.dataset.key));
  on("mouseover", hint);
  on("focusin", (cell) => {
    cells.get(current)?.setAttribute("tabindex", -1);
    cell.setAttribute("tabindex", 0);
    current = cell.dataset.key;
    hint(cell);
  });
  on("keydown", (cell, event) => {
    const next = !event.altKey && !event.ctrlKey && !event.metaKey && neighbour(cell, event.key);
    if (!next) return;
    event.preventDefault();
    next.focus();
  });
}
