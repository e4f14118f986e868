package dpu

import (
	"context"
	"fmt"

	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/agent/config"
)

// The conditions in status.agentStatus. Each is False, with the cause, while its
// step fails or waits. A step for which the flavor has nothing has no condition.
const (
	ConditionAuthenticated            = "Authenticated"
	ConditionFlavorRead               = "FlavorRead"
	ConditionKernelModulesLoaded      = "KernelModulesLoaded"
	ConditionConfigFilesWritten       = "ConfigFilesWritten"
	ConditionSysctlApplied            = "SysctlApplied"
	ConditionGrubConfigured           = "GrubConfigured"
	ConditionContainerdConfigured     = "ContainerdConfigured"
	ConditionHostPrivilegeSet         = "HostPrivilegeSet"
	ConditionEastWestNICsConfigured   = "EastWestNICsConfigured"
	ConditionNVConfigApplied          = "NVConfigApplied"
	ConditionRebootMethodChosen       = "RebootMethodChosen"
	ConditionRebootHandled            = "RebootHandled"
	ConditionScalableFunctionsCreated = "ScalableFunctionsCreated"
	ConditionVFAddressesSet           = "VFAddressesSet"
	ConditionHostBridgeUp             = "HostBridgeUp"
	ConditionPackagesInstalled        = "PackagesInstalled"
	ConditionServicesStarted          = "ServicesStarted"
	ConditionOVSConfigured            = "OVSConfigured"
	ConditionJoined                   = "Joined"
	ConditionNodeLabelsRead           = "NodeLabelsRead"
	ConditionHostOSInitHandled        = "HostOSInitHandled"
)

// step is one piece of the agent's work.
type step struct {
	condition string
	// when is nil for a step that runs at any stage.
	when func(*state) bool
	// wanted is nil for a step that every DPU needs.
	wanted func(*agent) bool
	// run returns a remark for its condition, if it has one.
	run func(*agent, context.Context) (string, error)
	// once keeps a step that has succeeded from running again.
	once scope
	// reportFirst sends the status before a step that is slow, or may not return. Otherwise it goes
	// out when a step fails or waits, and when all are done: each report is a write, on every DPU.
	reportFirst bool
	// quiet drops the condition when there is nothing to say, since each one is stored on every DPU.
	quiet bool
}

// scope is how long the effect of a step lasts.
type scope int

const (
	everyStart scope = iota
	perBoot
	perInstall
)

var (
	undecided  = (*state).undecided
	configured = (*state).configured
)

var steps = []step{
	// A DPU in service does not wait for the API server before it brings its network up.
	{condition: ConditionAuthenticated, wanted: (*agent).needsInstructions, run: (*agent).authenticate},
	{condition: ConditionFlavorRead, wanted: (*agent).lacksFlavor, run: (*agent).readFlavor, quiet: true},

	// All of this shares the reboot that follows a flash.
	{condition: ConditionKernelModulesLoaded, run: (*agent).loadModules, once: perInstall, quiet: true},
	{condition: ConditionConfigFilesWritten, wanted: (*agent).hasFiles, run: (*agent).writeFiles, once: perInstall},
	{condition: ConditionSysctlApplied, wanted: (*agent).hasSysctls, run: (*agent).applySysctls, once: perInstall},
	{condition: ConditionGrubConfigured, wanted: (*agent).hasKernelParameters, run: (*agent).configureGrub, once: perInstall},
	{condition: ConditionContainerdConfigured, wanted: (*agent).hasMirror, run: (*agent).configureContainerd, once: perInstall},
	{condition: ConditionHostPrivilegeSet, when: undecided, run: (*agent).setHostPrivilege, quiet: true},
	{condition: ConditionEastWestNICsConfigured, when: undecided, wanted: (*agent).hasEastWest, run: (*agent).configureEastWest},
	{condition: ConditionNVConfigApplied, when: undecided, run: (*agent).applyNVConfig},
	{condition: ConditionRebootMethodChosen, when: undecided, run: (*agent).chooseReboot},
	{condition: ConditionRebootHandled, when: (*state).rebootsItself, run: (*agent).reboot, reportFirst: true},

	// This needs the new firmware settings or, in host-trusted mode, the network that they bring.
	{condition: ConditionScalableFunctionsCreated, when: configured, wanted: (*agent).hasFunctions, run: (*agent).createFunctions, once: perBoot},
	{condition: ConditionVFAddressesSet, when: configured, run: (*agent).setVFAddresses, once: perBoot, quiet: true},
	{condition: ConditionHostBridgeUp, when: configured, wanted: (*agent).isRelayed, run: (*agent).awaitHostBridge, once: perInstall},
	{condition: ConditionPackagesInstalled, when: configured, wanted: (*agent).hasPackages, run: (*agent).installPackages, once: perInstall, reportFirst: true},
	{condition: ConditionServicesStarted, when: configured, wanted: (*agent).hasServices, run: (*agent).startServices, once: perBoot},
	{condition: ConditionOVSConfigured, when: configured, wanted: (*agent).hasOVSScript, run: (*agent).runOVSScript, once: perBoot},
	{condition: ConditionAuthenticated, wanted: (*agent).isUnknown, run: (*agent).authenticate},
	{condition: ConditionJoined, when: configured, run: (*agent).join},
	labelsStep,
	{condition: ConditionHostOSInitHandled, when: configured, run: (*agent).releaseHost},
}

// due reports whether a step has anything to do.
func (a *agent) due(s step) bool {
	doneIn, done := a.state.Done[s.condition]
	if done && (s.once == perInstall || doneIn == a.state.Status.BootID) {
		return false
	}
	return (s.when == nil || s.when(&a.state)) && (s.wanted == nil || s.wanted(a))
}

func (a *agent) isUnknown() bool         { return a.dpu == nil }
func (a *agent) lacksFlavor() bool       { return a.flavor == nil }
func (a *agent) needsInstructions() bool { return a.lacksFlavor() || !a.state.configured() }

const flavorPath = config.StateDir + "/flavor.json"

// readFlavor keeps a copy for later boots. A flavor's spec never changes.
func (a *agent) readFlavor(ctx context.Context) (string, error) {
	flavor, err := a.api.getFlavor(ctx, a.dpu.Spec.DPUFlavor)
	if err != nil {
		return "", fmt.Errorf("reading DPUFlavor %s: %w", a.dpu.Spec.DPUFlavor, err)
	}
	kept := &provisioningv1.DPUFlavor{Spec: flavor.Spec}
	kept.Name, kept.Annotations = flavor.Name, flavor.Annotations
	if err := a.save(flavorPath, kept); err != nil {
		return "", err
	}
	a.flavor = kept
	return "", nil
}
