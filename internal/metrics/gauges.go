package metrics

import (
	"strings"

	"github.com/prometheus/client_golang/prometheus"
)

// maxSeries bounds each gauge, whatever the cluster holds. Further series are left out.
const maxSeries = 128

type gauge struct{ desc *prometheus.Desc }

// gauges has every gauge, in the order of the declarations below.
var gauges []*gauge

func newGauge(name, help string, labels ...string) *gauge {
	g := &gauge{prometheus.NewDesc("pitcrew_"+name, help, labels, nil)}
	gauges = append(gauges, g)
	return g
}

var (
	buildInfo = newGauge("build_info", "Always 1.", "version")
	leader    = newGauge("leader", "1 on the replica that leads. Only that one exports the fleet's gauges.")

	hosts        = newGauge("hosts", "Hosts, by the phase that pitcrew status shows.", "phase")
	hostsStopped = newGauge("hosts_stopped", "Hosts that are in a stop.")
	hostsStalled = newGauge("hosts_stalled", "Hosts on which something has failed or is past its deadline.")
	hostsWaiting = newGauge("hosts_waiting", "Hosts with maintenance pending, by what they wait for.", "reason")
	longestWait  = newGauge("longest_wait_seconds", "The age of the oldest wait, by its reason.", "reason")
	longestStop  = newGauge("longest_stop_seconds", "The age of the oldest stop that is open and has not been skipped.")
	changes      = newGauge("changes", "Changes that are not confirmed yet.", "stage", "state")
	dpus         = newGauge("dpus", "DPUs, by phase.", "phase")
	devices      = newGauge("dpu_devices", "DPUDevices, by Ready or else the reason why not.", "state")
	unconverged  = newGauge("objects_unconverged", "Objects that have not converged, by whether they have failed.", "kind", "failed")

	limitUsed     = newGauge("limit_used", "Places taken by stops in a requestor's limit or pool of slots.", "limit")
	limitMax      = newGauge("limit_max", "The size of that limit, while a change asks for it.", "limit")
	budgetDown    = newGauge("budget_hosts_down", "Hosts that count against a policy's budget, by cause.", "policy", "cause")
	budgetMax     = newGauge("budget_max_unavailable", "Hosts that a policy allows to be down.", "policy")
	domainsDown   = newGauge("budget_domains_down", "Values of a topology label that have a host down, up to 32.", "policy", "key")
	domainsMax    = newGauge("budget_max_domains", "Values of a topology label that may have a host down.", "policy", "key")
	windowOpen    = newGauge("policy_window_open", "1 while a window of a policy that has some is open.", "policy")
	policyHolding = newGauge("policy_holding", "1 while a policy admits no host, by the reason.", "policy", "reason")
)

// samples holds the values of one scrape, by gauge and then by its label values.
type samples map[*gauge]map[string]float64

const separator = "\x00"

func (s samples) update(g *gauge, labels []string, change func(float64) float64) {
	if s[g] == nil {
		s[g] = map[string]float64{}
	}
	key := ""
	for _, label := range labels {
		key += strings.ToValidUTF8(strings.ReplaceAll(label, separator, ""), "") + separator
	}
	if old, known := s[g][key]; known || len(s[g]) < maxSeries {
		s[g][key] = change(old)
	}
}

func (s samples) add(g *gauge, n float64, labels ...string) {
	s.update(g, labels, func(old float64) float64 { return old + n })
}

// raise keeps the largest value.
func (s samples) raise(g *gauge, n float64, labels ...string) {
	s.update(g, labels, func(old float64) float64 { return max(old, n) })
}

func (s samples) send(out chan<- prometheus.Metric) {
	for g, series := range s {
		for key, value := range series {
			labels := strings.Split(key, separator)
			out <- prometheus.MustNewConstMetric(g.desc, prometheus.GaugeValue, value, labels[:len(labels)-1]...)
		}
	}
}

func count(holds bool) float64 {
	if holds {
		return 1
	}
	return 0
}
