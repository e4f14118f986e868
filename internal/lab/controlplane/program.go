package controlplane

import (
	"os/exec"
	"path/filepath"

	"github.com/pitcrew/pitcrew/internal/lab/child"
)

// maxCrashes tells a rare fault of the API server from one that a restart will not mend.
const maxCrashes = 3

// program is one part of the control plane, through all its restarts.
type program struct {
	name, binary string

	// The control plane's lock guards the rest.
	args    []string
	process *child.Process
	// restarts is how often it is still started again after a crash.
	restarts int
	// interrupted is true while it is kept down on purpose.
	interrupted bool
}

// run starts a program whose end is the end of the control plane.
func (p *ControlPlane) run(name, binary string, args ...string) (*program, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	started := &program{name: name, binary: binary, args: args}
	if err := p.launch(started); err != nil {
		return nil, err
	}
	p.programs = append(p.programs, started)
	return started, nil
}

// keepUp has a program started again when it crashes, as a kubelet would.
func (p *ControlPlane) keepUp(program *program) {
	p.mu.Lock()
	defer p.mu.Unlock()
	program.restarts = maxCrashes
}

// restart kills a program and starts it again. That does not count as a crash.
func (p *ControlPlane) restart(program *program, args []string) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	program.process.Kill()
	program.args = append(program.args, args...)
	return p.launch(program)
}

// launch needs the lock.
func (p *ControlPlane) launch(program *program) error {
	if err := p.Err(); err != nil {
		return err
	}
	cmd := exec.Command(filepath.Join(p.assets, program.binary), program.args...)
	cmd.Dir = p.dir
	// Nothing is inherited: ETCD_* variables would configure etcd, and a proxy
	// would get loopback traffic. Memory is traded for CPU time, up to a limit.
	cmd.Env = []string{"GOGC=400", "GOMEMLIMIT=1536MiB", "HOME=" + p.dir}
	if program.binary != "kube-apiserver" {
		// These mostly pass messages between goroutines, which costs less on one thread.
		cmd.Env = append(cmd.Env, "GOMAXPROCS=1")
	} else if p.roomy {
		cmd.Env = append(cmd.Env, "GOMEMLIMIT=6GiB") // The last value counts.
	}
	process, err := child.Start(program.name, filepath.Join(p.logDir, program.name+".log"), cmd)
	if err != nil {
		return err
	}
	program.process = process
	go func() {
		<-process.Done()
		if err := p.ended(program, process); err != nil {
			p.fail(err)
		}
	}()
	return nil
}

func (p *ControlPlane) ended(program *program, process *child.Process) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch {
	case program.process != process || program.interrupted || p.Err() != nil:
		return nil
	case program.restarts == 0:
		return process.Failure()
	}
	program.restarts--
	return p.launch(program)
}
