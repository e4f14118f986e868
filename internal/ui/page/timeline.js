// The stops over time: how many hosts were down, and below that a row for each rack.

import { byId, count, duration, naturally, rackName, svg } from "./dom.js";

const chart = byId("timeline");
const left = 84, right = 16, curveHeight = 44, axisHeight = 20;
// A pause of this many seconds, with no host down, ends a rollout.
const pause = 6 * 3600;

// span returns the times to show. A range of 0 fits the latest rollout.
function span(stops, range, now) {
  if (range > 0 && range < Infinity) return [now - range, now];
  let from = stops[0].start, reach = from;
  for (const stop of stops) {
    if (range === 0 && stop.start - reach > pause) from = stop.start;
    reach = Math.max(reach, stop.until);
  }
  return [Math.min(from, reach - 60), reach];
}

// curve returns the number of hosts down after each change.
function curve(stops) {
  const events = stops.flatMap((s) => (s.end ? [[s.start, 1], [s.end, -1]] : [[s.start, 1]]));
  let down = 0;
  return events.sort((a, b) => a[0] - b[0] || a[1] - b[1]).map(([time, step]) => [time, (down += step)]);
}

// pack gives each stop the first lane that is free, and returns the number of lanes.
function pack(stops) {
  const ends = [];
  for (const stop of stops) {
    stop.lane = ends.findIndex((end) => end <= stop.start);
    if (stop.lane < 0) stop.lane = ends.length;
    ends[stop.lane] = stop.until;
  }
  return ends.length;
}

function ticks(from, to, most) {
  const day = 86400, steps = [10, 30, 60, 300, 900, 1800, 3600, 7200, 21600, 43200, day, 7 * day, 28 * day];
  const step = steps.find((s) => (to - from) / s <= most) ?? Math.ceil((to - from) / most / day) * day;
  const clock = { hour: "2-digit", minute: "2-digit", hourCycle: "h23" };
  const parts = step >= day ? { month: "short", day: "numeric" } : step < 60 ? { ...clock, second: "2-digit" } : to - from > day ? { weekday: "short", ...clock } : clock;
  const format = new Intl.DateTimeFormat(undefined, parts), offset = new Date(to * 1000).getTimezoneOffset() * 60;
  const list = [];
  for (let t = Math.ceil((from - offset) / step) * step + offset; t <= to; t += step) list.push([t, format.format(t * 1000)]);
  return list;
}

export function drawTimeline(view, selected, matches) {
  const now = Date.now() / 1000;
  const all = view.stops.map((s) => ({ ...s, host: view.hosts[s.host], until: s.end || Math.max(now, s.start) })).sort((a, b) => a.start - b.start);
  const [from, to] = all.length ? span(all, Number(byId("range").value), now) : [now, now];
  const stops = all.filter((s) => s.until >= from);
  chart.replaceChildren();
  if (!stops.length) {
    chart.setAttribute("height", 0);
    byId("timeline-summary").textContent = all.length ? "None in this range" : "No host has been stopped yet";
    return;
  }

  const racks = [...Map.groupBy(stops, (s) => s.host.rack)].sort((a, b) => naturally(a[0], b[0]));
  const rowHeight = Math.max(3, Math.min(36, 270 / racks.length)), top = curveHeight + 8, bottom = top + racks.length * rowHeight;
  const width = chart.getBoundingClientRect().width;
  const x = (time) => left + ((Math.min(Math.max(time, from), to) - from) / (to - from)) * (width - left - right);
  const label = (y, text) => svg("text", { x: left - 8, y, class: "row-name" }, text.length > 12 ? "…" + text.slice(-11) : text);
  chart.setAttribute("height", bottom + axisHeight);

  for (const [time, text] of ticks(from, to, Math.max(2, width / 110))) {
    chart.append(svg("line", { x1: x(time), x2: x(time), y1: 0, y2: bottom + 3 }), svg("text", { x: x(time), y: bottom + 14, class: "tick" }, text));
  }
  const points = curve(stops), most = points.reduce((n, [, down]) => Math.max(n, down), 1);
  const path = points.map(([time, down]) => `H${x(time)}V${curveHeight - (down / most) * (curveHeight - 4)}`).join("");
  chart.append(svg("path", { class: "curve", d: `M${left} ${curveHeight}${path}H${x(to)}V${curveHeight}Z` }), label(8, `${most} down`), label(curveHeight - 2, "0"));

  racks.forEach(([rack, own], row) => {
    const y = top + row * rowHeight, lane = (rowHeight - 1) / pack(own);
    if (row % Math.ceil(11 / rowHeight) === 0) chart.append(label(y + rowHeight / 2, rackName(rack)));
    // What matters most is drawn last, and thick enough to be seen among many lanes.
    const weight = (stop) => (stop.host.name === selected ? 2 : stop.failed ? 1 : 0);
    for (const stop of own.toSorted((a, b) => weight(a) - weight(b))) {
      const kind = stop.failed ? "blocked" : stop.end ? "done" : "stopped";
      chart.append(svg("rect", {
        class: `${kind}${matches(stop.host) ? "" : " dim"}${stop.host.name === selected ? " chosen" : ""}`, "data-host": stop.host.name,
        x: x(stop.start), width: Math.max(1.5, x(stop.until) - x(stop.start) - 0.5),
        y: y + stop.lane * lane, height: Math.max(weight(stop) ? 3 : 0.5, lane > 3 ? lane - 1 : lane),
      }, svg("title", {}, `${stop.host.name}: ${duration(stop.until - stop.start)}${stop.end ? "" : " so far"}`)));
    }
  });

  const lengths = stops.filter((s) => s.end).map((s) => s.end - s.start).sort((a, b) => a - b);
  byId("timeline-summary").textContent = [
    `${count(stops.length, "stop")} in ${duration(to - from)}`, `at most ${count(most, "host")} down`,
    lengths.length && `median ${duration(lengths[lengths.length >> 1])}`,
  ].filter(Boolean).join(" · ");
}
