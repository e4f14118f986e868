// Follows the server's view of the fleet, and holds what the user has chosen.

import { byId, count, html, refreshAges, set, states } from "./dom.js";
import { drawMap, focusHost, onHostChosen } from "./map.js";
import { causeKey, drawCauses, drawHost, drawPolicies } from "./panels.js";
import { drawTimeline } from "./timeline.js";

let view, selected;
const filter = { state: "", cause: "" };

// The token moves from the address to storage that only this tab and this port can read.
function takeToken() {
  const token = new URLSearchParams(location.hash.slice(1)).get("token");
  if (!token) return false;
  sessionStorage.setItem("token", token);
  history.replaceState(null, "", location.pathname);
  return true;
}

const get = (path, parameters) =>
  fetch(`api/${path}?${new URLSearchParams(parameters)}`, { headers: { Authorization: `Bearer ${sessionStorage.getItem("token")}` } });

function showProblem(text) {
  if (byId("problem").textContent !== text) byId("problem").textContent = text;
  byId("main").classList.toggle("stale", text !== "");
}

function matcher() {
  const text = byId("search").value.trim().toLowerCase();
  return (host) =>
    (!filter.state || host.state === filter.state) &&
    (!filter.cause || (host.cause !== undefined && causeKey(view.causes[host.cause]) === filter.cause)) &&
    (host.name.includes(text) || host.rack.toLowerCase().includes(text));
}

const legend = Object.entries(states).map(([state, name]) => {
  const total = html("b"), share = html("span", { class: state });
  const button = html("button", { type: "button" }, html("span", { class: `cell ${state}`, "aria-hidden": true }), `${name} `, total);
  button.addEventListener("click", () => toggle("state", state));
  byId("legend").append(button);
  byId("progress").append(share);
  return { state, total, share, button };
});

function toggle(kind, value) {
  Object.assign(filter, { state: "", cause: "", [kind]: filter[kind] === value ? "" : value });
  draw();
}

function draw() {
  if (!view) return;
  const hosts = Map.groupBy(view.hosts, (host) => host.state), size = (state) => hosts.get(state)?.length ?? 0;
  if (!view.causes.some((cause) => causeKey(cause) === filter.cause)) filter.cause = "";
  for (const { state, total, share, button } of legend) {
    total.textContent = size(state).toLocaleString("en");
    share.style.flexGrow = size(state);
    share.hidden = !size(state);
    set(button, "aria-pressed", filter.state === state);
  }
  const involved = view.hosts.length - size("idle");
  byId("verdict").textContent = `${view.converged ? "Converged" : "Not converged"}: ${size("done").toLocaleString("en")} of ${count(involved, "host")} done`;
  byId("cluster").textContent = [view.cluster, "read-only"].filter(Boolean).join(" · ");
  byId("map-title").title = view.rackLabel ? `By the label ${view.rackLabel}` : "Give --rack-label to group the hosts";
  document.title = size("blocked") ? `pitcrew: ${size("blocked")} blocked` : "pitcrew";
  byId("main").hidden = false;
  drawMap(view, selected, matcher());
  drawCauses(view, filter.cause);
  drawPolicies(view);
  drawTimeline(view, selected, matcher());
}

async function loadHost() {
  const name = selected;
  if (!name) return;
  const response = await get("host", { name });
  const detail = response.ok ? await response.json() : null;
  if (name === selected) drawHost(name, detail);
}

async function choose(name) {
  selected = name;
  draw();
  // A server that has gone is reported by follow.
  await loadHost().then(() => byId("host-title").focus(), () => {});
}

function close() {
  const name = selected;
  selected = undefined;
  byId("host").hidden = true;
  draw();
  focusHost(name);
}

async function follow() {
  for (let after = ""; ; ) {
    try {
      const response = await get("fleet", { after });
      if (response.status === 401) return showProblem("Open the whole address that pitcrew ui printed. Its token is new at each start.");
      if (response.status === 204) continue;
      view = await response.json();
      after = response.headers.get("Pitcrew-Version");
      showProblem(view.problem ? `This is the last known state: ${view.problem}` : "");
      draw();
      await loadHost();
    } catch (error) {
      console.debug(error);
      showProblem("pitcrew ui does not answer. This is the last known state.");
      after = "";
      await new Promise((resume) => setTimeout(resume, 2000));
    }
  }
}

onHostChosen(choose);
byId("timeline").addEventListener("click", ({ target }) => target.dataset.host && choose(target.dataset.host));
byId("causes").addEventListener("click", ({ target: { dataset } }) => (dataset.host ? choose(dataset.host) : dataset.key && toggle("cause", dataset.key)));
byId("close").addEventListener("click", close);
byId("range").addEventListener("change", draw);
byId("search").addEventListener("input", draw);
byId("search").addEventListener("keydown", ({ key, target }) => {
  const found = key === "Enter" && (view.hosts.find((host) => host.name === target.value.trim()) ?? view.hosts.find(matcher()));
  if (found) choose(found.name);
});
addEventListener("keydown", ({ key }) => key === "Escape" && selected && close());
addEventListener("resize", draw);
addEventListener("hashchange", () => takeToken() && location.reload());
setInterval(() => document.hidden || (refreshAges(), view && drawTimeline(view, selected, matcher())), 5000);
takeToken();
follow();
