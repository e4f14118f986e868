package admission

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/pitcrew/pitcrew/internal/kube"
)

func TestRunningReplicasRotateWithoutAMomentOfDistrust(t *testing.T) {
	env, clock := certificateEnv(t)
	env.Secrets = kube.NewSecrets(env.Direct, env.Direct)
	var published []byte
	var publications int
	var outage error
	var replicas [2]*rotator
	for i := range replicas {
		replicas[i] = &rotator{env: env, host: "localhost", publish: func(_ context.Context, caBundle []byte) error {
			if outage == nil {
				published = caBundle
				publications++
			}
			return outage
		}}
		require.NoError(t, replicas[i].renew(t.Context()))
	}
	// after lets time pass. Each replica must be trusted by the bundle before and after every check.
	after := func(d time.Duration) {
		t.Helper()
		clock.Step(d)
		for _, checking := range replicas {
			before := published
			require.ErrorIs(t, checking.check(t.Context()), outage)
			for _, r := range replicas {
				requireTrusted(t, r.serving.Load(), before, "localhost", clock.Now())
				requireTrusted(t, r.serving.Load(), published, "localhost", clock.Now())
			}
		}
	}

	publications = 0
	after(time.Hour)
	assert.Zero(t, publications)
	for range 3 {
		old := replicas[0].serving.Load().Leaf
		outage = errors.New("the API server is away")
		after(lifetime - renewBefore)
		after(2 * trustDelay)
		outage = nil
		after(rotationCheck)
		after(trustDelay)
		assert.True(t, replicas[0].serving.Load().Leaf.NotAfter.After(old.NotAfter))
		assert.Equal(t, replicas[0].serving.Load().Certificate, replicas[1].serving.Load().Certificate)
	}

	// Deleting the Secret revokes its key.
	revoked := replicas[0].serving.Load().Leaf
	require.NoError(t, env.Direct.Delete(t.Context(), &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: env.Namespace, Name: SecretName}}))
	for _, r := range replicas {
		require.NoError(t, r.check(t.Context()))
		requireTrusted(t, r.serving.Load(), published, "localhost", clock.Now())
	}
	assert.False(t, trusted(revoked, published, "localhost", clock.Now()))
}
