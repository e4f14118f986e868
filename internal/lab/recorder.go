package lab

import (
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/pitcrew/pitcrew/internal/hardware/bfb"
)

// recorder keeps the ledger. It ignores names that are not its hosts'.
type recorder struct {
	now func() time.Time

	mu     sync.Mutex
	hosts  []*hostEntry
	byName map[string]*hostEntry
	// downByRack has an entry for each rack with a host down.
	downByRack                   map[string]int
	down, maxHostsDown, maxRacks int
	evictedPods                  sets.Set[types.UID]
	journal                      []Event
	listen                       func(Event)
}

type hostEntry struct {
	HostRecord
	// downFor sums the ended periods, and downSince starts the current one.
	downFor   time.Duration
	downSince time.Time
	// workloads are the pods of its workload that the kubelet has started and not stopped.
	workloads sets.Set[types.UID]
	// news has the events of the change that is being recorded.
	news []Event
}

func (h *hostEntry) tell(event Event) {
	event.Host, event.Occupied = h.Name, h.workloads.Len() > 0
	h.news = append(h.news, event)
}

func (h *hostEntry) isDown() bool { return h.Drained || h.Unreachable }

func newRecorder(now func() time.Time) *recorder {
	return &recorder{now: now, byName: map[string]*hostEntry{}, downByRack: map[string]int{}, evictedPods: sets.New[types.UID]()}
}

func (r *recorder) addHost(name, rack string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	host := &hostEntry{HostRecord: HostRecord{Name: name, Rack: rack}, workloads: sets.New[types.UID]()}
	r.hosts, r.byName[name] = append(r.hosts, host), host
}

func (r *recorder) addCard(host, serial string) {
	r.record(host, func(h *hostEntry) { h.Cards = append(h.Cards, CardRecord{Serial: serial}) })
}

func (r *recorder) setDrained(host string, drained bool) {
	r.record(host, func(h *hostEntry) {
		switch {
		case drained == h.Drained:
		case drained:
			h.Drains++
			h.tell(Event{Kind: Drained})
		default:
			h.tell(Event{Kind: Released})
		}
		h.Drained = drained
	})
}

func (r *recorder) setReachable(host string, reachable bool) {
	r.record(host, func(h *hostEntry) {
		switch {
		case reachable != h.Unreachable:
		case reachable:
			h.tell(Event{Kind: Reachable})
		default:
			h.tell(Event{Kind: Unreachable})
		}
		h.Unreachable = !reachable
	})
}

func (r *recorder) rebooted(host string, cold bool) {
	r.record(host, func(h *hostEntry) {
		h.Reboots++
		h.tell(Event{Kind: RebootBegun})
		h.NICDriver = ""
		if cold {
			h.ColdReboots++
		}
	})
}

func (r *recorder) flashBegun(host string, card int) {
	r.record(host, func(h *hostEntry) {
		h.cutFlash(card)
		h.FlashesBegun++
		h.tell(Event{Kind: FlashBegun, Card: card})
		h.Cards[card].Flashing = true
	})
}

func (r *recorder) installBegun(host string, card int) {
	r.record(host, func(h *hostEntry) { h.tell(Event{Kind: InstallBegun, Card: card}) })
}

func (r *recorder) flashCut(host string, card int) {
	r.record(host, func(h *hostEntry) {
		h.cutFlash(card)
		h.tell(Event{Kind: FlashCut, Card: card})
	})
}

func (h *hostEntry) cutFlash(card int) {
	if h.Cards[card].Flashing {
		h.CutFlashes++
		h.Cards[card].Flashing = false
	}
}

func (r *recorder) flashed(host string, card int, image bfb.Versions) {
	r.record(host, func(h *hostEntry) {
		h.Flashes++
		h.tell(Event{Kind: Flashed, Card: card, Version: image.DOCA})
		h.Cards[card].Flashed, h.Cards[card].Flashing = append(h.Cards[card].Flashed, image), false
	})
}

func (r *recorder) nicDriverLoaded(host, version string) {
	r.record(host, func(h *hostEntry) {
		h.NICDriver = version
		h.tell(Event{Kind: NICLoaded, Version: version})
	})
}

func (r *recorder) gpuDriverLoaded(host, version string) {
	r.record(host, func(h *hostEntry) { h.tell(Event{Kind: GPULoaded, Version: version}) })
}

func (r *recorder) nicDriverUnloaded(host string, inUse bool) {
	r.record(host, func(h *hostEntry) {
		h.NICDriver = ""
		h.NICUnloads++
		if inUse {
			h.NICUnloadsInUse++
		}
	})
}

func (r *recorder) evicted(host string, pod types.UID) {
	r.record(host, func(h *hostEntry) {
		if !r.evictedPods.Has(pod) {
			r.evictedPods.Insert(pod)
			h.Evictions++
			h.tell(Event{Kind: Evicted})
		}
	})
}

// setRunning ignores a pod that is no workload.
func (r *recorder) setRunning(pod *corev1.Pod, running bool) {
	if pod.Labels[WorkloadHostLabel] == "" {
		return
	}
	r.record(pod.Spec.NodeName, func(h *hostEntry) {
		if running {
			h.workloads.Insert(pod.UID)
		} else {
			h.workloads.Delete(pod.UID)
		}
	})
}

// record changes a host's entry.
func (r *recorder) record(name string, change func(*hostEntry)) {
	r.publish(func() []Event {
		host := r.byName[name]
		if host == nil {
			return nil
		}
		wasDown := host.isDown()
		host.news = nil
		change(host)
		r.account(host, wasDown)
		return host.news
	})
}

// account notes a host's going down or coming back.
func (r *recorder) account(host *hostEntry, wasDown bool) {
	switch {
	case host.isDown() == wasDown:
	case wasDown:
		host.downFor += r.now().Sub(host.downSince)
		r.down--
		if r.downByRack[host.Rack]--; r.downByRack[host.Rack] == 0 {
			delete(r.downByRack, host.Rack)
		}
	default:
		host.downSince = r.now()
		r.down++
		r.downByRack[host.Rack]++
		r.maxHostsDown, r.maxRacks = max(r.maxHostsDown, r.down), max(r.maxRacks, len(r.downByRack))
	}
}

func (r *recorder) ledger() Ledger {
	r.mu.Lock()
	defer r.mu.Unlock()
	ledger := Ledger{MaxHostsDown: r.maxHostsDown, MaxRacksDown: r.maxRacks}
	for _, host := range r.hosts {
		record, down := host.HostRecord, host.downFor
		if host.isDown() {
			down += r.now().Sub(host.downSince)
		}
		record.DownSeconds = float64(down.Milliseconds()) / 1000
		record.Cards = slices.Clone(record.Cards)
		for i := range record.Cards {
			record.Cards[i].Flashed = slices.Clone(record.Cards[i].Flashed)
		}
		ledger.Hosts = append(ledger.Hosts, record)
	}
	return ledger
}

// ResetPeaks has the ledger's MaxHostsDown and MaxRacksDown start again from what is down now.
func (l *Lab) ResetPeaks() {
	r := l.recorder
	r.mu.Lock()
	defer r.mu.Unlock()
	r.maxHostsDown, r.maxRacks = r.down, len(r.downByRack)
}
