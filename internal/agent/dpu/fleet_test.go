package dpu_test

import (
	"context"
	"fmt"
	"io/fs"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-logr/logr/funcr"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"
	rbacv1 "k8s.io/api/rbac/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/agent/config"
	"github.com/pitcrew/pitcrew/internal/agent/dpu"
	"github.com/pitcrew/pitcrew/internal/lab/arm"
)

// twin is a card that was installed as another was, and has some files of its own.
type twin struct {
	dpu.Machine
	own sync.Map
}

func (m *twin) ReadFile(path string) ([]byte, error) {
	content, _ := m.own.Load(path)
	if data, ok := content.([]byte); ok {
		return data, nil
	}
	return m.Machine.ReadFile(path)
}

func (m *twin) WriteFile(path string, data []byte, _ fs.FileMode) error {
	m.own.Store(path, data)
	return nil
}

// The agents share one account, which may list DPUs, so that nothing but the agent keeps them from it.
func TestAThousandAgentsStartTogetherWithoutAListAndThenFallSilent(t *testing.T) {
	const agents, slow = 1000, 8 * time.Minute
	r := newSoleRig(t, arm.Config{}, &provisioningv1.DPUFlavor{})
	r.create(
		&rbacv1.Role{ObjectMeta: r.named("all"), Rules: []rbacv1.PolicyRule{{APIGroups: []string{"*"}, Resources: []string{"*"}, Verbs: []string{"*"}}}},
		&rbacv1.RoleBinding{
			ObjectMeta: r.named("all"), RoleRef: rbacv1.RoleRef{Kind: "Role", Name: "all"},
			Subjects: []rbacv1.Subject{{Kind: "ServiceAccount", Namespace: r.dpu.Namespace, Name: provisioningv1.AgentServiceAccountName(r.dpu.Name)}},
		})
	r.firstBoot()
	r.rebootHost(false)
	r.exec("systemctl", "stop", config.Unit)
	identity, err := config.Parse([]byte(r.file(config.Path)))
	require.NoError(t, err)

	machines := make([]*twin, agents)
	var creation errgroup.Group
	creation.SetLimit(8)
	for i := range machines {
		creation.Go(func() error {
			object, own := &provisioningv1.DPU{ObjectMeta: r.named(fmt.Sprintf("twin-%d", i)), Spec: r.dpu.Spec}, identity
			if err := r.client.Create(t.Context(), object); err != nil {
				return err
			}
			own.Name, own.UID, machines[i] = object.Name, object.UID, &twin{Machine: r.card.View()}
			data, err := own.Marshal()
			machines[i].own.Store(config.Path, data)
			machines[i].own.Store("/proc/sys/kernel/random/boot_id", []byte(object.UID))
			return err
		})
	}
	require.NoError(t, creation.Wait())

	ctx, stop := context.WithCancel(t.Context())
	var running sync.WaitGroup
	defer running.Wait()
	defer stop()
	// A request that times out on a busy machine is tried again, so the clock has to move.
	clock, before := frozen(), len(r.recorded(&r.requests))
	var settled atomic.Int32
	log := funcr.New(func(_, line string) {
		if strings.Contains(line, `"Settled"`) {
			settled.Add(1)
		}
	}, funcr.Options{})
	for _, machine := range machines {
		running.Go(func() { assert.NoError(t, dpu.Run(ctx, machine, dpu.Options{Clock: clock, Log: log})) })
	}
	require.Eventually(t, func() bool {
		clock.Step(time.Second)
		return settled.Load() == agents
	}, slow, time.Second)

	var dpus provisioningv1.DPUList
	require.NoError(t, r.client.List(t.Context(), &dpus, client.InNamespace(r.dpu.Namespace)))
	for _, object := range dpus.Items {
		if object.Name != r.dpu.Name {
			require.Equal(t, string(object.UID), object.Status.AgentStatus.BootID)
		}
	}
	byName := regexp.MustCompile(`^(GET dpus/twin-\d+|PATCH dpus/twin-\d+/status|GET dpus\?fieldSelector=metadata.name%3D(twin-\d+|NAME)&watch=true) `)
	for _, request := range r.recorded(&r.requests)[before:] {
		require.Regexp(t, byName, request)
	}

	// A request that had timed out may be answered late, but only with a conflict.
	writes := r.count(&r.requests, "status 200") + r.count(&r.requests, "POST")
	for range 3 {
		// Each waits for its token's renewal, and for its label scripts' turn.
		require.Eventually(t, func() bool { return clock.Waiters() >= 2*agents }, slow, tick)
		clock.Step(24 * time.Hour)
	}
	require.Eventually(t, func() bool { return clock.Waiters() >= 2*agents }, slow, tick)
	assert.Equal(t, writes, r.count(&r.requests, "status 200")+r.count(&r.requests, "POST"))
}
