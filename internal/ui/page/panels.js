// The side panels: one host, the causes that need a person, and the policies.

import { age, byId, count, duration, html, redraw, refName } from "./dom.js";

const causesShown = 20;

export const causeKey = (cause) => `${refName(cause)} ${cause.reason ?? ""}`;

const heading = (step) =>
  html("p", { class: "what" }, html("strong", {}, refName(step)), " ", html("span", { class: "quiet" }, step.reason, step.reason && " ", age(step.since)));

const remedy = (cause) => [
  html("p", { class: "message" }, cause.message),
  html("p", { class: "advice" }, cause.advice),
  (cause.commands ?? []).map((command) => html("code", {}, command)),
];

const facts = (rows) => html("dl", {}, rows.map(([term, text]) => [html("dt", {}, term), html("dd", {}, text)]));

export function drawCauses(view, chosen) {
  const held = Map.groupBy(view.hosts, (host) => host.cause);
  const causes = view.causes.map((cause, i) => ({ ...cause, hosts: held.get(i)?.map((host) => host.name) ?? [] }))
    .filter((cause) => cause.blocked).sort((a, b) => b.hosts.length - a.hosts.length);
  byId("causes-title").textContent = causes.length ? `Needs you (${causes.length})` : "Needs you";
  const shown = causes.slice(0, causesShown);
  redraw(byId("causes"), [shown, causes.length, chosen], () => [
    shown.map((cause) => html("article", { class: "cause" }, heading(cause), remedy(cause),
      cause.hosts.length === 1 && html("button", { type: "button", "data-key": causeKey(cause), "data-host": cause.hosts[0] }, `Show ${cause.hosts[0]}`),
      cause.hosts.length > 1 && html("button", { type: "button", "data-key": causeKey(cause), "aria-pressed": causeKey(cause) === chosen },
        `Holds up ${count(cause.hosts.length, "host")}`))),
    causes.length > causesShown && html("p", { class: "quiet" }, `${causes.length - causesShown} more. Choose a blocked host to see its own.`),
    !causes.length && html("p", { class: "quiet" }, view.converged ? "Nothing. All that is applied has converged." : "Nothing. What is pending goes on by itself."),
  ]);
}

export function drawPolicies(view) {
  const policies = view.policies ?? [];
  byId("policies").hidden = !policies.length && !view.pausedBy.length;
  redraw(byId("policies-body"), [policies, view.pausedBy], () => [
    view.pausedBy.map((name) => html("p", { class: "hold" }, `Paused by ${name}.`)),
    policies.map((policy) => [
      html("h3", {}, policy.name),
      policy.hold && html("p", { class: "hold" }, `Admits no host: ${policy.hold.message}`),
      facts(policy.rules.map((rule) => [rule.name, rule.state])),
    ]),
  ]);
}

function stopRow(stop) {
  const began = new Date(stop.started).toLocaleString(undefined, { month: "short", day: "numeric", hour: "2-digit", minute: "2-digit", hourCycle: "h23" });
  const result = stop.ended ? `${stop.outcome} in ${duration((Date.parse(stop.ended) - Date.parse(stop.started)) / 1000)}` : ["Open ", age(stop.started)];
  return [began, [result, stop.failure && `; failed by: ${stop.failure}`]];
}

// drawHost shows a host's details. They are null for a host that has gone.
export function drawHost(name, detail) {
  byId("host-title").textContent = name;
  byId("host").hidden = false;
  const part = (title, rows) => rows?.length && [html("h3", {}, title), facts(rows)];
  redraw(byId("host-body"), [name, detail], () => !detail ? html("p", { class: "quiet" }, "There is no such host.") : [
    !detail.causes.length && html("p", { class: "quiet" }, "Nothing is pending."),
    detail.causes.slice(0, 3).map((cause) => html("article", { class: cause.blocked ? "cause" : "cause passing" },
      html("ol", { "aria-label": "From the host to the cause" }, [...cause.path, cause].map((step) => html("li", { title: step.message }, heading(step)))),
      remedy(cause))),
    detail.causes.length > 3 && html("p", { class: "quiet" }, `${detail.causes.length - 3} more causes: pitcrew why --all lists them.`),
    part("Changes", detail.changes?.map((change) => [change.state, change.requestor])),
    part("DPUs", detail.dpus?.map((dpu) => [dpu.phase, dpu.name + (dpu.outdated ? " (outdated)" : "")])),
    part("Stops", detail.stops?.toReversed().map(stopRow)),
  ]);
}
