package fleet

import (
	"context"
	"errors"
	"io"
	"net/http"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	maintenancev1 "github.com/pitcrew/pitcrew/api/maintenance/v1alpha1"
	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/kube"
	"github.com/pitcrew/pitcrew/internal/lab/labtest"
)

func TestMain(m *testing.M) { os.Exit(labtest.Main(m)) }

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

// through returns a configuration whose requests to the test's API server pass through a filter.
func through(t *testing.T, filter func(*http.Request, http.RoundTripper) (*http.Response, error)) *rest.Config {
	config := labtest.Cluster(t)
	config.Wrap(func(next http.RoundTripper) http.RoundTripper {
		return roundTripper(func(r *http.Request) (*http.Response, error) { return filter(r, next) })
	})
	return config
}

func newClient(t *testing.T) client.Client {
	c, err := client.New(labtest.Cluster(t), client.Options{Scheme: kube.NewScheme()})
	require.NoError(t, err)
	return c
}

func create(t *testing.T, c client.Client, object client.Object) {
	require.NoError(t, c.Create(t.Context(), object))
	t.Cleanup(func() { assert.NoError(t, c.Delete(context.Background(), object)) })
}

func createImage(t *testing.T, c client.Client) *provisioningv1.BFB {
	image := &provisioningv1.BFB{
		ObjectMeta: metav1.ObjectMeta{Namespace: labtest.Namespace(t, c), Name: "image"},
		Spec:       provisioningv1.BFBSpec{URL: "http://127.0.0.1/image.bfb"},
	}
	create(t, c, image)
	return image
}

// watch returns a function that waits for the next snapshot.
func watch(t *testing.T, config *rest.Config) func() Snapshot {
	snapshots := make(chan Snapshot, 1000)
	var running sync.WaitGroup
	running.Go(func() { assert.NoError(t, Watch(t.Context(), config, func(s Snapshot) { snapshots <- s })) })
	t.Cleanup(running.Wait)
	return func() Snapshot {
		select {
		case s := <-snapshots:
			return s
		case <-time.After(time.Minute):
			require.FailNow(t, "no snapshot")
			return Snapshot{}
		}
	}
}

func TestWaitReturnsOnceConvergedAndOtherwiseSaysWhyNot(t *testing.T) {
	c := newClient(t)
	image := createImage(t, c)

	ctx, cancel := context.WithCancel(t.Context())
	err := Wait(ctx, labtest.Cluster(t), func(Snapshot) { cancel() })
	require.ErrorIs(t, err, context.Canceled)
	require.ErrorContains(t, err, "BFB "+image.Namespace+"/image: "+notSeen)

	var verdicts []bool
	require.NoError(t, Wait(t.Context(), labtest.Cluster(t), func(s Snapshot) {
		if verdicts = append(verdicts, s.Converged); !s.Converged {
			image.Status.Conditions = ready()
			require.NoError(t, c.Status().Update(t.Context(), image))
		}
	}))
	assert.Equal(t, []bool{false, true}, verdicts)
}

// gatedBody delivers nothing while its gate is locked.
type gatedBody struct {
	io.ReadCloser
	gate *sync.Mutex
}

func (b gatedBody) Read(buffer []byte) (int, error) {
	n, err := b.ReadCloser.Read(buffer)
	b.gate.Lock()
	defer b.gate.Unlock()
	return n, err
}

func TestALaggingInformerCannotMakeTheFleetLookConverged(t *testing.T) {
	c := newClient(t)
	host := &maintenancev1.HostMaintenance{ObjectMeta: metav1.ObjectMeta{Name: "host"}, Spec: maintenancev1.HostMaintenanceSpec{
		Changes: []maintenancev1.Change{{Name: "c", Revision: "1", Requestor: maintenancev1.Requestor{Kind: "Test", Name: "t"}}},
	}}
	create(t, c, host)
	var gate sync.Mutex
	next := watch(t, through(t, func(r *http.Request, server http.RoundTripper) (*http.Response, error) {
		response, err := server.RoundTrip(r)
		if err == nil && strings.HasSuffix(r.URL.Path, "/bfbs") && r.URL.Query().Has("watch") {
			response.Body = gatedBody{response.Body, &gate}
		}
		return response, err
	}))
	require.False(t, next().Converged)

	// There is work at every moment, but the informers see the old work end before the new begins.
	gate.Lock()
	open := sync.OnceFunc(gate.Unlock)
	defer open()
	createImage(t, c)
	host.Spec.Changes[0].State = maintenancev1.ChangeConfirmed
	require.NoError(t, c.Update(t.Context(), host))
	s := next()
	require.False(t, s.Converged)
	assert.Equal(t, []Blocker{{Kind: KindAPIServer, Message: errBehind.Error()}}, s.Blockers)

	open()
	assert.Equal(t, KindImage, next().Blockers[0].Kind)
}

func TestWatchSaysWhenTheAPIServerIsAwayAndCarriesOn(t *testing.T) {
	var away atomic.Bool
	next := watch(t, through(t, func(r *http.Request, server http.RoundTripper) (*http.Response, error) {
		if away.Load() {
			return nil, errors.New("no route")
		}
		return server.RoundTrip(r)
	}))
	require.True(t, next().Converged)
	away.Store(true)
	s := next()
	require.False(t, s.Converged)
	assert.Contains(t, s.Blockers[0].Message, "no route")
	away.Store(false)
	assert.True(t, next().Converged)
}

func TestAFamilyThatIsAbsentOrSwitchedOffCountsAsEmpty(t *testing.T) {
	c := newClient(t)
	createImage(t, c)
	images := func(config *rest.Config) []int {
		snapshot, err := Read(t.Context(), config)
		require.NoError(t, err)
		source, err := NewSource(config)
		require.NoError(t, err)
		objects, err := source.Load(t.Context())
		require.NoError(t, err)
		return []int{len(snapshot.Images), len(objects.Images)}
	}
	assert.Equal(t, []int{1, 1}, images(labtest.Cluster(t)))
	assert.Equal(t, []int{0, 0}, images(through(t, func(r *http.Request, server http.RoundTripper) (*http.Response, error) {
		r = r.Clone(r.Context())
		r.URL.Path = strings.Replace(r.URL.Path, provisioningv1.GroupVersion.Group, "absent.pitcrew.dev", 1)
		return server.RoundTrip(r)
	})))

	labels := map[string]string{"app": "manager"}
	create(t, c, &appsv1.Deployment{
		ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: DeploymentName, Annotations: map[string]string{FamiliesAnnotation: "nic,gpu"}},
		Spec: appsv1.DeploymentSpec{Selector: &metav1.LabelSelector{MatchLabels: labels}, Template: corev1.PodTemplateSpec{
			ObjectMeta: metav1.ObjectMeta{Labels: labels}, Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "manager", Image: "pitcrew"}}},
		}},
	})
	assert.Equal(t, []int{0, 0}, images(labtest.Cluster(t)))
}

func TestAClusterThatCannotBeReadGetsAClearError(t *testing.T) {
	_, err := Read(t.Context(), through(t, func(r *http.Request, server http.RoundTripper) (*http.Response, error) {
		// The API server answers for this group as it does for any without CRDs.
		r = r.Clone(r.Context())
		r.URL.Path = strings.Replace(r.URL.Path, "maintenance.pitcrew.dev", "absent.pitcrew.dev", 1)
		return server.RoundTrip(r)
	}))
	require.ErrorIs(t, err, ErrNotInstalled)
	require.ErrorContains(t, err, "hostmaintenances.maintenance.pitcrew.dev")

	config := labtest.Cluster(t)
	config.Impersonate.UserName = "nobody"
	require.ErrorContains(t, Wait(t.Context(), config, nil), "forbidden")
}
