package arm

import (
	"bytes"
	"context"
	"debug/elf"
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"

	"mvdan.cc/sh/v3/syntax"
)

// maxHistory bounds the memory of an agent that retries for ever.
const maxHistory = 200

var errCommandFailed = errors.New("a command failed")

// system is one boot of the installed OS. The machine's lock guards what changes in it.
type system struct {
	environment
	disk      *disk
	links     links
	functions []ScalableFunction
	// indexed are the repositories that apt has read in this boot.
	indexed   []string
	units     map[string]*runningUnit
	kubeletUp bool
	history   []string
	// agent is the latest run of the agent.
	agent *agentProcess
}

// newSystem starts the kernel. The caller holds the lock.
func (m *Machine) newSystem(ctx context.Context) *system {
	s := &system{environment: environment{machine: m, alive: ctx, files: m.disk.files}, disk: m.disk, units: map[string]*runningUnit{}}
	s.execute, s.commands = s.executeFile, s.coreutils()
	maps.Copy(s.commands, map[string]command{
		"curl": s.curl, "systemctl": s.systemctl, "kubeadm": s.kubeadm, "kubelet": kubelet,
		"mlxconfig": s.mlxconfig, "mlxfwreset": s.mlxfwreset, "mlxreg": s.mlxreg, "mlxprivhost": s.mlxprivhost, "flint": s.flint,
		"modprobe": s.modprobe, "sysctl": s.sysctl, "update-grub": s.updateGrub, "ip": s.ip, "mlnx-sf": s.mlnxSF,
		"apt-get": s.aptGet, "dpkg": dpkg, "dpkg-query": s.dpkgQuery, "ovs-vsctl": s.ovsVsctl, "bash": s.bash,
		"sync": func(context.Context, process) error { return nil }, // Every write is on the disk at once.
	})
	s.startKernel()
	s.links = readNetplan(s.files)
	return s
}

// boot brings the installed OS up.
func (m *Machine) boot(ctx context.Context) {
	var s *system
	var first bool
	var enabled []string
	if m.while(ctx, func() error {
		if s = m.newSystem(ctx); s.outOfMemory() {
			m.problem = errors.New("kernel panic: out of memory, with too much of it in huge pages")
			return m.problem
		}
		m.system = s
		first, s.disk.seeded = !s.disk.seeded, true
		enabled, _ = s.files.list(wantsDir) // The directory appears with the first unit that is enabled.
		return nil
	}) != nil {
		return
	}
	m.complain(ctx, s.configureKernel(ctx))
	for _, name := range enabled {
		m.complain(ctx, s.startUnit(name))
	}
	if first {
		if err := s.cloudInit(ctx); err != nil {
			m.complain(ctx, fmt.Errorf("cloud-init: %w", err))
		}
	}
}

// executeFile runs a shell script, or the agent for any arm64 program.
func (s *system) executeFile(ctx context.Context, p process) error {
	program, err := s.read(p.name)
	if err != nil {
		return err
	}
	if program.mode&0o111 == 0 {
		return pathError(p.name, fs.ErrPermission)
	}
	if bytes.HasPrefix(program.data, []byte("#!/bin/sh\n")) {
		return s.runScript(ctx, p, program.data, syntax.LangPOSIX)
	}
	if bytes.HasPrefix(program.data, []byte("#!/bin/bash\n")) {
		return s.runScript(ctx, p, program.data, syntax.LangBash)
	}
	header, err := elf.NewFile(bytes.NewReader(program.data))
	if err != nil || header.Class != elf.ELFCLASS64 || header.Machine != elf.EM_AARCH64 || header.Type != elf.ET_EXEC && header.Type != elf.ET_DYN {
		return fmt.Errorf("%s: exec format error: not an arm64 ELF program", p.name)
	}
	if !slices.Equal(p.args, []string{"agent", "dpu"}) {
		return fmt.Errorf("%s: %w", p.name, errUsage)
	}
	return s.runAgent(ctx)
}

func (s *system) bash(ctx context.Context, p process) error {
	if len(p.args) == 0 {
		return errUsage
	}
	script, err := s.read(p.args[0])
	if err != nil {
		return err
	}
	p.name, p.args = p.args[0], p.args[1:]
	return s.runScript(ctx, p, script.data, syntax.LangBash)
}

func (s *system) runScript(ctx context.Context, p process, script []byte, language syntax.LangVariant) error {
	shell, err := s.newShell(p)
	if err != nil {
		return err
	}
	return interpret(ctx, shell, p.name, script, language)
}

// AgentStandIn returns a small file with an arm64 ELF header, to serve in place
// of the agent's binary. A Machine runs the agent that is linked into this process.
func AgentStandIn() []byte {
	header := elf.Header64{
		Ident: [elf.EI_NIDENT]byte{0x7f, 'E', 'L', 'F', byte(elf.ELFCLASS64), byte(elf.ELFDATA2LSB), byte(elf.EV_CURRENT)},
		Type:  uint16(elf.ET_EXEC), Machine: uint16(elf.EM_AARCH64), Version: uint32(elf.EV_CURRENT), Ehsize: 64,
	}
	data, _ := binary.Append(nil, binary.LittleEndian, header) // It fails only for types without a fixed size.
	return append(data, "This stands in for the arm64 build of pitcrew in the lab.\n"...)
}
