# Run with: promtool test rules rules_test.yaml
rule_files: [rules.yaml]
evaluation_interval: 1m
tests:
- name: a standby does not count as a leader, and a failover raises no alert
  interval: 1m
  input_series:
  - {series: 'pitcrew_leader{pod="a"}', values: 1x4 stale}
  - {series: 'pitcrew_leader{pod="b"}', values: 0x6 1x3 0x20}
  alert_rule_test:
  - {eval_time: 10m, alertname: PitcrewManagerDown}
  - eval_time: 17m
    alertname: PitcrewManagerDown
    exp_alerts:
    - exp_labels: {severity: critical}
      exp_annotations:
        summary: No pitcrew manager leads.
        description: Hosts that are in a stop stay out of service until one does. Run `pitcrew doctor`.

- name: a stall is timed across a change of leader
  interval: 1m
  input_series:
  - {series: 'pitcrew_hosts_stalled{pod="a"}', values: 0 2x5 stale}
  - {series: 'pitcrew_hosts_stalled{pod="b"}', values: _x7 2x10}
  alert_rule_test:
  - {eval_time: 9m, alertname: PitcrewHostsStalled}
  - eval_time: 12m
    alertname: PitcrewHostsStalled
    exp_alerts:
    - exp_labels: {severity: warning}
      exp_annotations:
        summary: 2 hosts have failed or are past a deadline.
        description: "`pitcrew status` lists them, and `pitcrew why HOST` says what to do."

- name: a halt alerts, and a pause does not
  interval: 1m
  input_series:
  - {series: 'pitcrew_policy_holding{policy="fleet", reason="CanaryFailed"}', values: 1x10}
  - {series: 'pitcrew_policy_holding{policy="rollout", reason="Paused"}', values: 1x10}
  alert_rule_test:
  - eval_time: 6m
    alertname: PitcrewRolloutHalted
    exp_alerts:
    - exp_labels: {severity: warning, policy: fleet, reason: CanaryFailed}
      exp_annotations:
        summary: "MaintenancePolicy fleet admits no host: CanaryFailed."
        description: Run `pitcrew why maintenancepolicy/fleet`.

- name: a budget alerts only if outages fill it and a host waits
  interval: 1m
  input_series:
  - {series: 'pitcrew_budget_max_unavailable{policy="full"}', values: 2x80}
  - {series: 'pitcrew_budget_hosts_down{policy="full", cause="NotReady"}', values: 1x80}
  - {series: 'pitcrew_budget_hosts_down{policy="full", cause="Cordoned"}', values: 1x80}
  - {series: 'pitcrew_budget_max_unavailable{policy="busy"}', values: 2x80}
  - {series: 'pitcrew_budget_hosts_down{policy="busy", cause="NotReady"}', values: 1x80}
  - {series: 'pitcrew_budget_hosts_down{policy="busy", cause="Stopped"}', values: 1x80}
  - {series: 'pitcrew_hosts_waiting{reason="Budget"}', values: _x40 7x40}
  alert_rule_test:
  - {eval_time: 39m, alertname: PitcrewBudgetUsedByOutages}
  - eval_time: 75m
    alertname: PitcrewBudgetUsedByOutages
    exp_alerts:
    - exp_labels: {severity: warning, policy: full}
      exp_annotations:
        summary: Hosts that pitcrew did not stop fill the budget of MaintenancePolicy full.
        description: The rollout waits until they are back or excluded. `pitcrew why` on a waiting host names them.

- name: a long wait for a person alerts, and a long queue does not
  interval: 1m
  input_series:
  - {series: 'pitcrew_longest_wait_seconds{reason="ExternalReboot"}', values: 0+60x400}
  - {series: 'pitcrew_longest_wait_seconds{reason="LimitReached"}', values: 0+60x400}
  - {series: pitcrew_longest_stop_seconds, values: 0+60x400}
  alert_rule_test:
  - {eval_time: 59m, alertname: PitcrewWaitingForAPerson}
  - eval_time: 62m
    alertname: PitcrewWaitingForAPerson
    exp_alerts:
    - exp_labels: {severity: warning, reason: ExternalReboot}
      exp_annotations:
        summary: A host has waited over an hour for ExternalReboot, which has no deadline.
        description: "`kubectl get hm -o wide` shows which, and `pitcrew why HOST` gives the command that ends the wait."
  - {eval_time: 5h, alertname: PitcrewHostDownForLong}
  - eval_time: 6h5m
    alertname: PitcrewHostDownForLong
    exp_alerts:
    - exp_labels: {severity: warning}
      exp_annotations:
        summary: A host has been in one stop for over six hours.
        description: "`pitcrew status` lists the stopped hosts."

- name: a failed object alerts, unless it is a host's
  interval: 1m
  input_series:
  - {series: 'pitcrew_objects_unconverged{kind="BFB", failed="true"}', values: 2x20}
  - {series: 'pitcrew_objects_unconverged{kind="DPUSet", failed="false"}', values: 1x20}
  - {series: 'pitcrew_objects_unconverged{kind="DPU", failed="true"}', values: 1x20}
  alert_rule_test:
  - eval_time: 16m
    alertname: PitcrewObjectFailed
    exp_alerts:
    - exp_labels: {severity: warning, kind: BFB}
      exp_annotations:
        summary: 2 objects of kind BFB have failed.
        description: "`pitcrew status` lists them, and `pitcrew why BFB/NAME` says what to do."

- name: BMCs alert on credentials and on the share of failed requests
  interval: 1m
  input_series:
  - {series: 'pitcrew_dpu_devices{state="Ready"}', values: 90x60}
  - {series: 'pitcrew_dpu_devices{state="BMCPasswordWrong"}', values: 2x60}
  - {series: 'pitcrew_dpu_devices{state="BMCSecretMissing"}', values: 1x60}
  - {series: 'pitcrew_bmc_requests_total{method="GET", result="ok"}', values: 0+60x60}
  - {series: 'pitcrew_bmc_requests_total{method="GET", result="server_error"}', values: 0+6x29 180+60x30}
  alert_rule_test:
  - {eval_time: 16m, alertname: PitcrewBMCCredentialsWrong}
  - eval_time: 21m
    alertname: PitcrewBMCCredentialsWrong
    exp_alerts:
    - exp_labels: {severity: warning}
      exp_annotations:
        summary: pitcrew cannot log in to 3 BMCs.
        description: "`pitcrew why dpudevice/NAME` names the Secret to mend."
  - {eval_time: 29m, alertname: PitcrewBMCRequestsFailing}
  - eval_time: 55m
    alertname: PitcrewBMCRequestsFailing
    exp_alerts:
    - exp_labels: {severity: warning}
      exp_annotations:
        summary: 50% of the requests to BMCs get a server error or no answer.
        description: Check the BMC network. `pitcrew doctor` lists the devices that are not Ready.
