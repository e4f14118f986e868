package controlplane

// PIDs returns the ID of each program's latest process, by the name of its log.
func (p *ControlPlane) PIDs() map[string]int {
	p.mu.Lock()
	defer p.mu.Unlock()
	pids := map[string]int{}
	for _, program := range p.programs {
		pids[program.name] = program.process.PID()
	}
	return pids
}
