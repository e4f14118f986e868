package scenarios

import (
	"bytes"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/hardware/bfb"
	"github.com/pitcrew/pitcrew/internal/lab"
	"github.com/pitcrew/pitcrew/internal/lab/origin"
	"github.com/pitcrew/pitcrew/internal/why/whytest"
)

func startOrigin(t *testing.T) *origin.Server {
	t.Helper()
	server, err := origin.Start()
	require.NoError(t, err)
	t.Cleanup(server.Close)
	return server
}

// imageFrom points the set at a BFB of its own, and returns a function for that BFB's conditions.
func (f *fleet) imageFrom(url string) func() []metav1.Condition {
	f.create(&provisioningv1.BFB{ObjectMeta: metav1.ObjectMeta{Namespace: lab.Namespace, Name: f.set.Name}, Spec: provisioningv1.BFBSpec{URL: url}})
	f.set.Spec.DPUTemplate.Spec.BFB.Name = f.set.Name
	return func() []metav1.Condition {
		return find[provisioningv1.BFB](lab.Namespace, f.set.Name).Status.Conditions
	}
}

func TestImageServerAwayForTwoMinutesResumesUnaidedButNotWithABadChecksum(t *testing.T) {
	t.Parallel()
	server := startOrigin(t)
	good, bad := newFleet(t, 1), newFleet(t, 1)
	image := bfb.Build(world.lab.Images()[0].Versions, 64<<10)
	damaged := bytes.Clone(image)
	damaged[len(damaged)/2] ^= 1
	require.NoError(t, server.SetAway(true))
	good.imageFrom(server.Publish("good.bfb", image))
	badImage := bad.imageFrom(server.Publish("bad.bfb", damaged))
	good.apply()
	bad.apply()

	good.awaitCondition(good.setConditions, provisioningv1.DPUSetCondReady, "refused")
	require.Never(t, func() bool { return good.record(0).Drains+bad.record(0).Drains > 0 }, 2*time.Minute, time.Second)
	require.NoError(t, server.SetAway(false))
	good.converge().expect(0, oneStop)

	bad.awaitCondition(badImage, provisioningv1.BFBCondError, "BadChecksum")
	bad.awaitCondition(bad.setConditions, provisioningv1.DPUSetCondReady, "CRC")
	assert.Zero(t, bad.counts(0))
}

func TestMissingImageShowsItsURLAndCodeOnEveryLevel(t *testing.T) {
	t.Parallel()
	url := startOrigin(t).URL("missing.bfb")
	f := newFleet(t, 1)
	image := f.imageFrom(url)
	f.apply()
	for _, conditions := range []func() []metav1.Condition{image, f.dpuConditions, f.setConditions} {
		f.awaitCondition(conditions, provisioningv1.ConditionReady, url, "404")
	}
	for _, subject := range []string{f.hosts[0].Name, "dpuset/" + f.set.Name} {
		whytest.Names(t, world.lab.Config(), subject, "BFB", url, "404", "create a new BFB")
	}
	f.never("the host is drained", func() bool { return f.record(0).Drains > 0 })
}
