package bmc

import (
	"net/http"
	"slices"
	"sync"

	"github.com/pitcrew/pitcrew/internal/hardware/bfb"
)

// factoryImage is what a card runs before its first install.
var factoryImage = bfb.Versions{ATF: "v2.2(release):4.7.0-1-g0000000", UEFI: "4.7.0-1-g0000000", BSP: "4.7.0.1", DOCA: "2.7.0"}

// instantArm stands in when Config.Arm is nil.
type instantArm struct {
	mu      sync.Mutex
	running bool
	version string
}

func (a *instantArm) Halt() {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.running, a.version = false, ""
}

func (a *instantArm) Install(image bfb.Info, _ []byte) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.running, a.version = true, image.Versions.DOCA
}

func (a *instantArm) InstallFromSeed(image bfb.Info, _ map[string][]byte) { a.Install(image, nil) }

func (a *instantArm) Restart()     {}
func (a *instantArm) Shutdown()    {}
func (a *instantArm) PowerOff()    {}
func (a *instantArm) PowerOn(bool) {}

func (a *instantArm) OS() (running bool, version string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.running, a.version
}

var (
	armResets = []string{"On", "ForceOn", "ForceOff", "GracefulShutdown", "GracefulRestart", "ForceRestart", "PowerCycle", "Nmi"}
	bmcResets = []string{"GracefulRestart", "ForceRestart", "GracefulShutdown"}
)

func (s *Server) resetArm(r *call) reply {
	var body struct{ ResetType string }
	if refusal, ok := r.decode(&body); !ok {
		return refusal
	}
	if !slices.Contains(armResets, body.ResetType) {
		return notAllowed("ResetType", body.ResetType)
	}
	if body.ResetType == "Nmi" || (!s.armOff && (body.ResetType == "On" || body.ResetType == "ForceOn")) {
		return success()
	}
	switch body.ResetType {
	case "ForceOff", "GracefulShutdown":
		return s.stopArm()
	case "PowerCycle":
		return s.cyclePower()
	}
	return s.restartArm(r)
}

func (s *Server) resetBMC(r *call) reply {
	var body struct{ ResetType string }
	if refusal, ok := r.decode(&body); !ok {
		return refusal
	}
	if !slices.Contains(bmcResets, body.ResetType) {
		return notAllowed("ResetType", body.ResetType)
	}
	answer := success()
	answer.after = s.Restart
	return answer
}

func (s *Server) resetToDefaults(r *call) reply {
	var body struct{ ResetToDefaultsType string }
	if refusal, ok := r.decode(&body); !ok {
		return refusal
	}
	if body.ResetToDefaultsType != "ResetAll" {
		return notAllowed("ResetToDefaultsType", body.ResetToDefaultsType)
	}
	s.forgetSettings()
	answer := success()
	answer.after = s.Restart
	return answer
}

// forgetSettings is a factory reset, after which the BMC has made itself another certificate.
func (s *Server) forgetSettings() {
	certificate, err := selfSigned()
	if err != nil {
		panic(err) // Only a broken source of randomness could cause it.
	}
	s.account, s.bmcRshim, s.pki = newAccount(""), false, pki{server: certificate}
}

func (s *Server) setHostRshim(r *call) reply {
	if s.legacy() {
		return notFound(r.URL.Path)
	}
	var body struct{ HostRshim string }
	if refusal, ok := r.decode(&body); !ok {
		return refusal
	}
	if body.HostRshim != "Enabled" && body.HostRshim != "Disabled" {
		return notAllowed("HostRshim", body.HostRshim)
	}
	s.hostRshim = body.HostRshim == "Enabled"
	return success()
}

func (s *Server) setBMCRshim(r *call) reply {
	var body struct {
		BmcRShim struct{ BmcRShimEnabled *bool }
	}
	if refusal, ok := r.decode(&body); !ok {
		return refusal
	}
	if body.BmcRShim.BmcRShimEnabled == nil {
		return failure(http.StatusBadRequest, "PropertyMissing", "BmcRShimEnabled is required.")
	}
	s.bmcRshim = *body.BmcRShim.BmcRShimEnabled
	return success()
}
