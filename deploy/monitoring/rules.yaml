# Alerts on pitcrew's metrics. They expect one cluster for each Prometheus.
# Each takes the maximum over replicas, so that a change of leader does not start it over.
groups:
- name: pitcrew
  rules:
  - alert: PitcrewManagerDown
    expr: absent(pitcrew_leader == 1)
    for: 5m
    labels: {severity: critical}
    annotations:
      summary: No pitcrew manager leads.
      description: Hosts that are in a stop stay out of service until one does. Run `pitcrew doctor`.

  - alert: PitcrewHostsStalled
    expr: max(pitcrew_hosts_stalled) > 0
    for: 10m
    labels: {severity: warning}
    annotations:
      summary: "{{ $value }} hosts have failed or are past a deadline."
      description: "`pitcrew status` lists them, and `pitcrew why HOST` says what to do."

  - alert: PitcrewRolloutHalted
    expr: max by (policy, reason) (pitcrew_policy_holding{reason=~"Halted|CanaryFailed|InvalidPolicy"}) > 0
    for: 5m
    labels: {severity: warning}
    annotations:
      summary: "MaintenancePolicy {{ $labels.policy }} admits no host: {{ $labels.reason }}."
      description: "Run `pitcrew why maintenancepolicy/{{ $labels.policy }}`."

  - alert: PitcrewBudgetUsedByOutages
    expr: |
      sum by (policy) (max by (policy, cause) (pitcrew_budget_hosts_down{cause!="Stopped"}))
        >= (max by (policy) (pitcrew_budget_max_unavailable) > 0)
      and on () max(pitcrew_hosts_waiting{reason="Budget"}) > 0
    for: 30m
    labels: {severity: warning}
    annotations:
      summary: "Hosts that pitcrew did not stop fill the budget of MaintenancePolicy {{ $labels.policy }}."
      description: The rollout waits until they are back or excluded. `pitcrew why` on a waiting host names them.

  - alert: PitcrewWaitingForAPerson
    expr: max by (reason) (pitcrew_longest_wait_seconds{reason=~"Hold|ExternalReboot|OtherRequestors|HostNotSupported"}) > 3600
    labels: {severity: warning}
    annotations:
      summary: "A host has waited over an hour for {{ $labels.reason }}, which has no deadline."
      description: "`kubectl get hm -o wide` shows which, and `pitcrew why HOST` gives the command that ends the wait."

  - alert: PitcrewHostDownForLong
    expr: max(pitcrew_longest_stop_seconds) > 6 * 3600
    labels: {severity: warning}
    annotations:
      summary: A host has been in one stop for over six hours.
      description: "`pitcrew status` lists the stopped hosts."

  - alert: PitcrewObjectFailed
    expr: max by (kind) (pitcrew_objects_unconverged{failed="true", kind!~"HostMaintenance|DPU"}) > 0
    for: 15m
    labels: {severity: warning}
    annotations:
      summary: "{{ $value }} objects of kind {{ $labels.kind }} have failed."
      description: "`pitcrew status` lists them, and `pitcrew why {{ $labels.kind }}/NAME` says what to do."

  - alert: PitcrewBMCCredentialsWrong
    expr: sum(max by (state) (pitcrew_dpu_devices{state=~"BMCPasswordWrong|BMCLoginsPaused|BMCPasswordRejected|BMCSecretMissing"})) > 0
    for: 20m
    labels: {severity: warning}
    annotations:
      summary: "pitcrew cannot log in to {{ $value }} BMCs."
      description: "`pitcrew why dpudevice/NAME` names the Secret to mend."

  - alert: PitcrewBMCRequestsFailing
    expr: |
      sum(rate(pitcrew_bmc_requests_total{result=~"server_error|unreachable"}[10m]))
        / sum(rate(pitcrew_bmc_requests_total[10m])) > 0.25
    for: 15m
    labels: {severity: warning}
    annotations:
      summary: "{{ $value | humanizePercentage }} of the requests to BMCs get a server error or no answer."
      description: Check the BMC network. `pitcrew doctor` lists the devices that are not Ready.
