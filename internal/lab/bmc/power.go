package bmc

import (
	"net/http"
	"time"
)

// This file has the settings that take effect only through restarts or a power cycle.

// realBoot is about how long real Arm cores take to boot.
const realBoot = 2 * time.Minute

// secureBoot is the state of UEFI Secure Boot.
type secureBoot struct {
	current, next bool
	// boots is how many more it takes for next to become current.
	boots int
	// booting is when the last of those began, if it may not have ended.
	booting time.Time
}

// observe counts the boot that is under way, if it has ended. One that is cut short does not count.
func (b *secureBoot) observe(osRunning bool, now time.Time) {
	if b.booting.IsZero() || (!osRunning && now.Sub(b.booting) < realBoot) {
		return
	}
	b.booting = time.Time{}
	if b.boots--; b.boots == 0 {
		b.current = b.next
	}
}

func (s *Server) secureBoot(r *call) object {
	const self = systemPath + "/SecureBoot"
	s.secure.observe(r.osRunning, s.config.Now())
	on := s.secure.current
	return resource(self, "SecureBoot", "v1_1_0", links(self, "SecureBootDatabases"), object{
		"Description": "UEFI Secure Boot", "SecureBootEnable": s.secure.next,
		"SecureBootCurrentBoot": pick(on, "Enabled", "Disabled"), "SecureBootMode": pick(on, "UserMode", "SetupMode"),
	})
}

func (s *Server) setSecureBoot(r *call) reply {
	var body struct{ SecureBootEnable *bool }
	if refusal, ok := r.decode(&body); !ok {
		return refusal
	}
	if body.SecureBootEnable == nil {
		return failure(http.StatusBadRequest, "PropertyMissing", "SecureBootEnable is required.")
	}
	if next := *body.SecureBootEnable; next != s.secure.next {
		s.secure = secureBoot{current: s.secure.current, next: next, boots: 2}
	}
	return reply{code: http.StatusNoContent}
}

func (s *Server) setMode(r *call) reply {
	var body struct{ Mode string }
	if refusal, ok := r.decode(&body); !ok {
		return refusal
	}
	if body.Mode != "DpuMode" && body.Mode != "NicMode" {
		return notAllowed("Mode", body.Mode)
	}
	s.nextNICMode = body.Mode == "NicMode"
	return success()
}

// disturbArm is the start of any reset, which cuts a stream into the Arm.
func (s *Server) disturbArm() {
	s.stats.ArmResets++
	if t := s.runningTask(); t != nil && t.target == installPath && s.four == nil {
		s.abortTask(errArmReset)
	}
}

func (s *Server) stopArm() reply {
	s.disturbArm()
	s.armOff = true
	answer := success()
	if s.four != nil {
		answer.before = s.four.arm.Shutdown
	}
	return answer
}

func (s *Server) restartArm(r *call) reply {
	s.disturbArm()
	s.armOff = false
	if s.secure.observe(r.osRunning, s.config.Now()); s.secure.boots > 0 {
		s.secure.booting = s.config.Now()
		s.skew += realBoot // So that two boots are as far apart as a client may expect.
	}
	answer := success()
	if answer.before = s.bootMedia(); answer.before == nil {
		answer.before = s.config.Arm.Restart
	}
	return answer
}

func (s *Server) cyclePower() reply {
	s.disturbArm()
	answer := success()
	answer.before = func() {
		s.config.Arm.PowerOff()
		s.config.Arm.PowerOn(true)
	}
	if s.powerOn(true) {
		answer.after = s.Restart
	}
	return answer
}

// HostPowerOn is the end of a reboot of the card's host. If that was cold, a new mode and activated firmware take effect.
func (s *Server) HostPowerOn(cold bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.powerOn(cold) {
		s.restart()
	}
}

// powerOn reports whether the BMC has to restart, into firmware of its own.
func (s *Server) powerOn(cold bool) bool {
	halted := s.armOff
	s.armOff = false
	if !cold || s.faults[StuckFirmware] {
		return false
	}
	s.nicMode = s.nextNICMode
	return s.four != nil && halted && s.switchBundle()
}

// NICMode reports whether the card is in NIC mode.
func (s *Server) NICMode() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.nicMode
}

// SecureBoot reports whether the card was last seen to have booted securely.
func (s *Server) SecureBoot() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.secure.current
}
