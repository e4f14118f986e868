package dpu

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
)

const (
	// kubeletConfig appears once the cluster has given the kubelet its credentials.
	kubeletConfig = "/etc/kubernetes/kubelet.conf"
	// clusterCA is left behind by a join that got only part of the way, and makes kubeadm refuse the next.
	clusterCA = "/etc/kubernetes/pki/ca.crt"
)

// ReasonWaitingForSecret is the reason of the Joined condition while there is no join Secret.
const ReasonWaitingForSecret = "WaitingForJoinSecret"

// join makes the DPU a Node of its cluster, unless it is one.
func (a *agent) join(ctx context.Context) (string, error) {
	a.failedJoin = ""
	joined, err := a.exists(kubeletConfig)
	if err == nil && !joined {
		err = a.kubeadmJoin(ctx)
	}
	if err != nil {
		return "", err
	}
	out, err := a.machine.Run(ctx, "kubelet", "--version")
	if err != nil {
		return "", fmt.Errorf("kubelet --version: %w", err)
	}
	a.state.Status.KubeletVersion = strings.TrimPrefix(strings.TrimSpace(string(out)), "Kubernetes ")
	return "", nil
}

func (a *agent) kubeadmJoin(ctx context.Context) error {
	secret, err := a.awaitJoinSecret(ctx)
	if err != nil {
		return fmt.Errorf("reading Secret %s: %w", provisioningv1.JoinSecretName(a.config.Name), err)
	}
	// A Secret of this name may be meant for a later DPU of this name.
	if err := a.refresh(ctx); err != nil {
		return err
	}
	if err := a.joinWith(ctx, secret); err != nil {
		a.failedJoin = secret.ResourceVersion
		return err
	}
	return nil
}

func (a *agent) joinWith(ctx context.Context, secret *corev1.Secret) error {
	join, err := parseJoinCommand(string(secret.Data[provisioningv1.JoinSecretKey]))
	if err != nil {
		return fmt.Errorf("key %q of Secret %s: %w", provisioningv1.JoinSecretKey, secret.Name, err)
	}
	leftovers, err := a.exists(clusterCA)
	if err == nil && leftovers {
		err = a.command(ctx, "kubeadm", "reset", "--force")
	}
	if err != nil {
		return err
	}
	// kubeadm starts the kubelet, but does not make it start at boot.
	if err := a.command(ctx, "systemctl", "enable", "kubelet.service"); err != nil {
		return err
	}
	if err := a.command(ctx, "kubeadm", join.args(a.config.Name)...); err != nil {
		return errors.New(join.redact(err.Error()))
	}
	return nil
}

func (a *agent) awaitJoinSecret(ctx context.Context) (*corev1.Secret, error) {
	secret, err := a.api.getJoinSecret(ctx)
	if !apierrors.IsNotFound(err) {
		return secret, err
	}
	a.state.setCondition(ConditionJoined, false, ReasonWaitingForSecret, "Secret "+provisioningv1.JoinSecretName(a.config.Name)+" does not exist.", a.clock.Now())
	if err := a.report(ctx); err != nil {
		return nil, err
	}
	for {
		if secret, err := a.api.watchJoinSecret(ctx, ""); secret != nil || err != nil {
			return secret, err
		}
		a.pause(ctx, firstPause)
	}
}

// pauseOrNewSecret pauses between attempts. After a failed join, a new token cuts the pause short.
func (a *agent) pauseOrNewSecret(ctx context.Context, d time.Duration) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	if failed := a.failedJoin; failed != "" {
		go func() {
			// If the watch fails, the pause simply runs its course.
			if secret, _ := a.api.watchJoinSecret(ctx, failed); secret != nil {
				cancel()
			}
		}()
	}
	a.pause(ctx, d)
}

func (a *agent) exists(path string) (bool, error) {
	_, err := a.machine.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return err == nil, err
}

// command runs a program for its effect. The error names only the first argument, since others may be secret.
func (a *agent) command(ctx context.Context, name string, args ...string) error {
	if _, err := a.machine.Run(ctx, name, args...); err != nil {
		return fmt.Errorf("%s %s: %w", name, args[0], err)
	}
	return nil
}
