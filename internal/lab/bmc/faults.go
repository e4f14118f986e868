package bmc

import (
	"fmt"
	"slices"
)

// Fault is a way for a BMC to misbehave.
type Fault string

// The faults. Faults describes each.
const (
	GatewayTimeout   Fault = "bmc-504"
	LostInstallReply Fault = "bmc-504-install"
	RejectIfMatch    Fault = "bmc-reject-if-match"
	Hang             Fault = "bmc-hang"
	RestartMidTask   Fault = "bmc-restart-mid-task"
	Dead             Fault = "bmc-dead"
	WrongPassword    Fault = "bmc-wrong-password"
	NotBlueField     Fault = "bmc-not-bluefield"
	FactoryReset     Fault = "bmc-factory-reset"
	StuckFirmware    Fault = "bmc-stuck-firmware"
)

// ChangedPassword is root's password during a WrongPassword fault.
const ChangedPassword = "Changed-by-hand-1"

// FaultInfo is a fault with a line of help.
type FaultInfo struct {
	Fault Fault
	Help  string
}

// Faults lists every fault.
var Faults = []FaultInfo{
	{GatewayTimeout, "the BMC answers every request with 504 and does nothing"},
	{LostInstallReply, "the BMC carries out the next install request, but answers it with 504"},
	{RejectIfMatch, "the BMC answers 412 to any request with an If-Match header"},
	{Hang, "the BMC accepts connections and never answers"},
	{RestartMidTask, "the BMC restarts once, halfway through its current or next task"},
	{Dead, "the BMC loses power: connections are refused and its tasks are lost"},
	{WrongPassword, "the BMC's password becomes " + ChangedPassword},
	{NotBlueField, "another vendor's BMC answers at the address"},
	{FactoryReset, "the BMC is reset to its defaults, once: it has the factory password and a new certificate"},
	{StuckFirmware, "a power cycle activates neither a new mode nor a BlueField-4's new firmware"},
}

// Inject starts a fault, beside any others. It lasts until Clear, except that
// LostInstallReply, RestartMidTask and FactoryReset strike once.
func (s *Server) Inject(fault Fault) error {
	if !slices.ContainsFunc(Faults, func(info FaultInfo) bool { return info.Fault == fault }) {
		return fmt.Errorf("a BMC has no fault %q", fault)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.faults[fault] {
		return nil
	}
	s.faults[fault] = true
	switch fault {
	case Hang:
		s.thaw = make(chan struct{})
	case Dead:
		s.stopListening()
		s.powerDown()
	case NotBlueField:
		// Another machine cannot inherit a connection.
		for conn := range s.conns {
			hangUp(conn)
		}
	case WrongPassword:
		s.account.sessions = nil
	case FactoryReset:
		delete(s.faults, FactoryReset)
		s.forgetSettings()
		s.restart()
	case RestartMidTask:
		if t := s.runningTask(); t != nil && t.percent >= 50 {
			s.strikeMidTask()
		}
	}
	return nil
}

// Clear ends every fault. A dead BMC starts afresh, and a changed password is put back.
func (s *Server) Clear() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.faults[Hang] {
		close(s.thaw)
	}
	if s.faults[Dead] {
		s.restart()
	}
	clear(s.faults)
	s.listen()
}

func (s *Server) strikeMidTask() {
	if s.faults[RestartMidTask] {
		delete(s.faults, RestartMidTask)
		s.restart()
	}
}
