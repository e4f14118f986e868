package bench

import (
	"github.com/pitcrew/pitcrew/internal/lab"
	"github.com/pitcrew/pitcrew/internal/lab/child"
)

// samples are what the lab's processes have used, by process ID.
type samples map[int]child.Sample

// sampleAll leaves out a process that has just ended.
func sampleAll(l *lab.Lab) samples {
	all := samples{}
	for _, pid := range l.PIDs() {
		if sample, err := child.SampleOf(pid); err == nil {
			all[pid] = sample
		}
	}
	return all
}

// cpuSince returns the seconds of CPU time that each process has used since the samples, by name.
func cpuSince(l *lab.Lab, before samples) map[string]float64 {
	now, seconds := sampleAll(l), map[string]float64{}
	for name, pid := range l.PIDs() {
		if sample, found := now[pid]; found {
			seconds[name] = round((sample.CPU - before[pid].CPU).Seconds())
		}
	}
	return seconds
}

func (r *run) sampleManager() (child.Sample, error) {
	return child.SampleOf(r.lab.PIDs()[lab.ManagerProcess])
}
