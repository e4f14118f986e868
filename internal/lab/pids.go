package lab

import "os"

// Names in PIDs, beside those of Kubernetes' programs.
const (
	ManagerProcess = "manager"
	// OwnProcess runs the simulators.
	OwnProcess = "lab"
)

// PIDs returns the ID of each of the lab's processes, by the name of its log.
func (l *Lab) PIDs() map[string]int {
	pids := l.plane.PIDs()
	pids[OwnProcess] = os.Getpid()
	l.manager.mu.Lock()
	defer l.manager.mu.Unlock()
	if l.manager.process != nil {
		pids[ManagerProcess] = l.manager.process.PID()
	}
	return pids
}
