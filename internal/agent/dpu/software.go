package dpu

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"k8s.io/utils/ptr"

	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/agent/config"
)

const (
	repositoriesDir = "/etc/apt/sources.list.d"
	ovsScriptPath   = config.StateDir + "/ovs.sh"
)

func (a *agent) hasPackages() bool { return len(a.flavor.Spec.Packages) > 0 }

// installPackages needs no repository for what the image already has.
func (a *agent) installPackages(ctx context.Context) (string, error) {
	updated := map[string]bool{} // by repository file
	for _, p := range a.flavor.Spec.Packages {
		if _, ok := a.installedVersion(ctx, p); ok {
			continue
		}
		if err := a.installPackage(ctx, p, updated); err != nil {
			return "", fmt.Errorf("package %s: %w", p.Name, err)
		}
		if has, ok := a.installedVersion(ctx, p); !ok {
			wanted := ptr.Deref(p.Version, provisioningv1.PackageVersionSpec{})
			return "", fmt.Errorf("package %s: version %q is installed, and the flavor asks for %s %s", p.Name, has, wanted.MatchPolicy, wanted.Value)
		}
	}
	return "", nil
}

// installedVersion also reports whether that version will do. dpkg fails for a package that it does not know.
func (a *agent) installedVersion(ctx context.Context, p provisioningv1.PackageSpec) (string, bool) {
	out, err := a.machine.Run(ctx, "dpkg-query", "--show", "--showformat=${db:Status-Status} ${Version}", p.Name)
	version, installed := strings.CutPrefix(strings.TrimSpace(string(out)), "installed ")
	if err != nil || !installed {
		return "", false
	}
	if p.Version == nil {
		return version, true
	}
	relation := "ge"
	if p.Version.MatchPolicy == provisioningv1.PackageVersionMatchExact {
		relation = "eq"
	}
	return version, a.command(ctx, "dpkg", "--compare-versions", version, relation, p.Version.Value) == nil
}

func (a *agent) installPackage(ctx context.Context, p provisioningv1.PackageSpec, updated map[string]bool) error {
	// The files that the flavor has written win over a package's own.
	options := []string{"-o", "DPkg::Lock::Timeout=300", "-o", "Dpkg::Options::=--force-confold", "-o", "APT::Get::List-Cleanup=0"}
	repository := ptr.Deref(p.RepoFileRef, "")
	if repository != "" {
		if !path.IsAbs(repository) {
			repository = path.Join(repositoriesDir, repository)
		}
		if _, err := a.machine.Mode(repository); err != nil {
			return fmt.Errorf("repoFileRef: %w", err)
		}
		options = append(options, "-o", "Dir::Etc::sourcelist="+repository, "-o", "Dir::Etc::sourceparts=-")
	}
	if !updated[repository] {
		// An install that a reboot cut short blocks all others until it is finished.
		if err := a.command(ctx, "dpkg", "--configure", "-a"); err != nil {
			return err
		}
		if err := a.command(ctx, "apt-get", append([]string{"update"}, options...)...); err != nil {
			return err
		}
		updated[repository] = true
	}
	wanted := []string{p.Name}
	if p.Version != nil && p.Version.MatchPolicy == provisioningv1.PackageVersionMatchExact {
		wanted = []string{"--allow-downgrades", p.Name + "=" + p.Version.Value}
	}
	return a.command(ctx, "apt-get", slices.Concat([]string{"install", "--yes", "--no-install-recommends"}, options, wanted)...)
}

func (a *agent) hasServices() bool { return len(a.flavor.Spec.SystemdServices) > 0 }

func (a *agent) startServices(ctx context.Context) (string, error) {
	verbs := map[provisioningv1.SystemdServiceOperation][]string{
		provisioningv1.SystemdServiceStart:          {"start"},
		provisioningv1.SystemdServiceEnable:         {"enable"},
		provisioningv1.SystemdServiceEnableAndStart: {"enable", "start"},
	}
	for _, service := range a.flavor.Spec.SystemdServices {
		for _, verb := range verbs[service.Operation] {
			if err := a.command(ctx, "systemctl", verb, service.Name); err != nil {
				return "", fmt.Errorf("service %s: %w", service.Name, err)
			}
		}
	}
	return "", nil
}

func (a *agent) hasOVSScript() bool {
	ovs := a.flavor.Spec.OVS
	return ovs != nil && strings.TrimSpace(ptr.Deref(ovs.RawConfigScript, "")) != ""
}

// runOVSScript runs the script as it is, so its last command, or its own `set -e`, decides whether it has failed.
func (a *agent) runOVSScript(ctx context.Context) (string, error) {
	script := strings.ReplaceAll(strings.TrimPrefix(*a.flavor.Spec.OVS.RawConfigScript, "\ufeff"), "\r\n", "\n")
	if err := a.machine.WriteFile(ovsScriptPath, []byte(script), 0o600); err != nil {
		return "", err
	}
	// This returns once the database is up, which early in a boot it may not be.
	if err := a.command(ctx, "systemctl", "start", "openvswitch-switch.service"); err != nil {
		return "", err
	}
	return "", a.command(ctx, "bash", ovsScriptPath)
}
