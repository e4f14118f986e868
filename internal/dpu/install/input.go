package install

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"
	"strconv"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	maintenancev1 "github.com/pitcrew/pitcrew/api/maintenance/v1alpha1"
	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	agentconfig "github.com/pitcrew/pitcrew/internal/agent/config"
	"github.com/pitcrew/pitcrew/internal/dpu/flavor"
	"github.com/pitcrew/pitcrew/internal/dpu/preflight"
	"github.com/pitcrew/pitcrew/internal/dpu/spiffe"
	"github.com/pitcrew/pitcrew/internal/kube"
)

const (
	// defaultEastWestNICs is for a DPUDevice without nicDeviceCount.
	defaultEastWestNICs = 8
	// relayedAPIServer serves DPUs that go through their host's agent, and so need only a name that the API server's certificate has.
	relayedAPIServer = "https://kubernetes.default.svc"
)

// Input returns all that goes into a DPU's bf.cfg or seed. It may hold a new token.
func (s *Server) Input(ctx context.Context, dpu *provisioningv1.DPU) (flavor.Input, error) {
	// A checker of its own reads the ConfigMaps as they are now.
	in, err := preflight.NewChecker(s.Env, s.Images.Has, nil).Gather(ctx, dpu.Namespace, &dpu.Spec)
	if err != nil {
		return flavor.Input{}, err
	}
	template, bundle, problem := in.Texts()
	switch {
	case in.Settings.Problem != "" || s.Agent == nil:
		return flavor.Input{}, errors.New("the manager is no longer set up to provision DPUs")
	case in.Flavor == nil || in.Device == nil:
		return flavor.Input{}, errors.New("the DPU's flavor or device no longer exists")
	case problem != nil:
		return flavor.Input{}, errors.New(problem.Message)
	}
	input := flavor.Input{
		Flavor: in.Flavor, Hostname: dpu.Name, MTU: in.Settings.MTU, Template: template, AgentSHA256: s.Agent.sha256,
		Agent: agentconfig.Agent{Server: cmp.Or(in.Settings.APIServer, relayedAPIServer), CA: s.CA, Namespace: dpu.Namespace, Name: dpu.Name, UID: dpu.UID},
	}
	binary := url.URL{Scheme: "http", Host: in.Settings.Registry, Path: "/agent/" + s.Agent.sha256 + "/pitcrew"}
	if dpu.Status.DeploymentMode == provisioningv1.DeploymentModeHostTrusted {
		binary.Host = net.JoinHostPort(agentconfig.RelayHost, strconv.Itoa(agentconfig.RelayImagePort))
		input.Agent.Relay = net.JoinHostPort(agentconfig.RelayHost, strconv.Itoa(agentconfig.RelayAPIPort))
	}
	input.AgentURL = binary.String()
	if ptr.Deref(dpu.Spec.AstraEnabled, false) && in.Device.Status.DPUType == provisioningv1.DPUTypeBlueField4 {
		input.Agent.EastWest = &agentconfig.EastWest{Count: cmp.Or(int(in.Device.Spec.NICDeviceCount), defaultEastWestNICs)}
	}

	if dpu.Status.IdentityMode != provisioningv1.IdentityModeSpiffe {
		input.Agent.Token, err = s.token(ctx, dpu, in.Settings)
		return input, err
	}
	settings := spiffe.Settings(in.Config)
	if settings == nil {
		return flavor.Input{}, spiffe.ErrNotConfigured
	}
	input.SPIRE = &flavor.SPIRE{Server: settings.SPIREServerAddress, TrustDomain: settings.SPIRETrustDomain, Bundle: bundle}
	input.Agent.SPIFFE = &agentconfig.SPIFFE{
		ID: spiffe.AgentID(settings.SPIRETrustDomain, dpu.Spec.SerialNumber), Audience: settings.KubeAPIAudience, Issuer: settings.SPIREOIDCURL,
	}
	return input, nil
}

func (s *Server) token(ctx context.Context, dpu *provisioningv1.DPU, settings kube.Settings) (string, error) {
	host, err := kube.Find[maintenancev1.HostMaintenance](ctx, s.Env.Cache, "", dpu.Spec.DPUNodeName)
	if err != nil {
		return "", err
	}
	account := &corev1.ServiceAccount{ObjectMeta: ownedBy(dpu, provisioningv1.AgentServiceAccountName(dpu.Name))}
	request := &authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{
		ExpirationSeconds: new(int64((settings.InstallTimeout + tokenMargin).Seconds())),
	}}
	if err := s.Env.Direct.SubResource("token").Create(kube.For(ctx, host), account, request); err != nil {
		return "", fmt.Errorf("requesting the agent's token: %w", err)
	}
	return request.Status.Token, nil
}
