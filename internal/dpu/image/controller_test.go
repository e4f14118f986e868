package image

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	eventsv1 "k8s.io/api/events/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/kube"
	"github.com/pitcrew/pitcrew/internal/lab/labtest"
	"github.com/pitcrew/pitcrew/internal/lab/origin"
)

const (
	patience = time.Minute
	poll     = 20 * time.Millisecond
)

func TestMain(m *testing.M) {
	log.SetLogger(logr.Discard())
	os.Exit(labtest.Main(m))
}

// rig is a controller with a namespace, a directory and an image server of its own.
type rig struct {
	t         *testing.T
	client    client.Client
	namespace string
	dir       string
	origin    *origin.Server
	limits    limits
	store     *Store
	stop      func()
}

func newRig(t *testing.T) *rig {
	c, err := client.New(labtest.Cluster(t), client.Options{Scheme: kube.NewScheme()})
	require.NoError(t, err)
	r := &rig{t: t, client: c, namespace: labtest.Namespace(t, c), dir: t.TempDir(), origin: startOrigin(t), limits: defaultLimits}
	r.limits.firstRetry, r.limits.lastRetry, r.limits.slowRetry, r.limits.check = poll, 2*poll, 2*poll, time.Hour
	r.start()
	return r
}

func (r *rig) start() {
	options := kube.ManagerOptions()
	options.Cache.DefaultNamespaces = map[string]cache.Config{r.namespace: {}}
	mgr, err := manager.New(labtest.Cluster(r.t), options)
	require.NoError(r.t, err)
	env, err := kube.NewEnv(mgr, r.namespace)
	require.NoError(r.t, err)
	r.store, err = NewStore(r.dir)
	require.NoError(r.t, err)
	require.NoError(r.t, setup(mgr, env, r.store, r.limits))
	ctx, cancel := context.WithCancel(context.Background())
	ended := make(chan error, 1)
	go func() { ended <- mgr.Start(ctx) }()
	r.stop = sync.OnceFunc(func() {
		cancel()
		assert.NoError(r.t, <-ended)
	})
	r.t.Cleanup(r.stop)
}

func (r *rig) meta(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: r.namespace, Name: name}
}

func (r *rig) create(name, url string) *provisioningv1.BFB {
	image := &provisioningv1.BFB{ObjectMeta: r.meta(name), Spec: provisioningv1.BFBSpec{URL: url}}
	require.NoError(r.t, r.client.Create(r.t.Context(), image))
	return image
}

// await reads the BFB until it has a phase, and a condition that holds some text.
func (r *rig) await(image *provisioningv1.BFB, phase provisioningv1.BFBPhase, conditionType, text string) {
	r.t.Helper()
	require.EventuallyWithT(r.t, func(c *assert.CollectT) {
		require.NoError(c, r.client.Get(r.t.Context(), client.ObjectKeyFromObject(image), image))
		require.Equal(c, phase, image.Status.Phase, "%v", image.Status.Conditions)
		require.Equal(c, image.Generation, image.Status.ObservedGeneration)
		condition := meta.FindStatusCondition(image.Status.Conditions, conditionType)
		require.NotNil(c, condition)
		require.Contains(c, fmt.Sprintf("%s %s: %s", condition.Status, condition.Reason, condition.Message), text)
	}, patience, poll)
}

func (r *rig) awaitReady(image *provisioningv1.BFB) {
	r.t.Helper()
	r.await(image, provisioningv1.BFBReady, "Ready", "True")
}

func (r *rig) eventually(what string, done func() bool) {
	r.t.Helper()
	require.Eventually(r.t, done, patience, poll, what)
}

func (r *rig) awaitGone(image *provisioningv1.BFB) {
	r.t.Helper()
	r.eventually("the BFB goes", func() bool {
		return apierrors.IsNotFound(r.client.Get(r.t.Context(), client.ObjectKeyFromObject(image), &provisioningv1.BFB{}))
	})
}

// requireQuietRetries waits for some more attempts, and checks that they wrote nothing.
func (r *rig) requireQuietRetries(image *provisioningv1.BFB) {
	r.t.Helper()
	version, requests := image.ResourceVersion, r.origin.Stats(fileName).Requests
	r.eventually("further attempts", func() bool { return r.origin.Stats(fileName).Requests >= requests+4 })
	require.NoError(r.t, r.client.Get(r.t.Context(), client.ObjectKeyFromObject(image), image))
	require.Equal(r.t, version, image.ResourceVersion)
}

func TestAnImageIsDescribedSharedAndRemovedWithItsLastBFB(t *testing.T) {
	r := newRig(t)
	first := r.create("first", r.origin.Publish(fileName, oldImage))
	given := provisioningv1.BFBVersions{ATF: "a", UEFI: "u", BSP: "b", DOCA: "d"}
	second := &provisioningv1.BFB{ObjectMeta: r.meta("second"), Spec: provisioningv1.BFBSpec{URL: r.origin.Publish("copy", oldImage), FileName: "mine.bfb", Versions: &given}}
	require.NoError(t, r.client.Create(t.Context(), second))
	r.awaitReady(first)
	r.awaitReady(second)

	assert.Equal(t, r.namespace+"-first.bfb", first.Status.FileName)
	assert.Equal(t, provisioningv1.BFBVersions{ATF: "atf", UEFI: "uefi", BSP: "bsp", DOCA: "2.9.3"}, first.Status.Versions)
	assert.EqualValues(t, len(oldImage), first.Status.Size)
	assert.Equal(t, "mine.bfb", second.Status.FileName)
	assert.Equal(t, given, second.Status.Versions)
	requireStored(t, r.dir, outcome{digest: second.Status.Digest}, oldImage)

	first.Spec.Versions = &given
	require.NoError(t, r.client.Update(t.Context(), first))
	r.await(first, provisioningv1.BFBReady, "Downloaded", "spec.versions was added after")

	require.NoError(t, r.client.Delete(t.Context(), first))
	r.awaitGone(first)
	r.stop()
	stray := r.store.imagePath(digestOf(newImage))
	require.NoError(t, os.WriteFile(stray, newImage, 0o600))
	r.start()
	r.eventually("a sweep", func() bool { return len(filesIn(t, r.dir)) == 1 })
	assert.True(t, r.store.Has(second.Status.Digest))

	require.NoError(t, r.client.Delete(t.Context(), second))
	r.eventually("the file goes", func() bool { return len(filesIn(t, r.dir)) == 0 })
	assert.Equal(t, 1, r.origin.Stats(fileName).Requests)
	assert.Equal(t, 1, r.origin.Stats("copy").Requests)
}

func TestADownloadOutlastsAServerThatIsAwayOrFailing(t *testing.T) {
	r := newRig(t)
	require.NoError(t, r.origin.SetAway(true))
	image := r.create("image", r.origin.Publish(fileName, oldImage))
	r.await(image, provisioningv1.BFBDownloading, "Ready", "connection refused")

	r.origin.FailWith(http.StatusBadGateway)
	require.NoError(t, r.origin.SetAway(false))
	r.await(image, provisioningv1.BFBDownloading, "Ready", "HTTP 502")
	r.requireQuietRetries(image)

	r.origin.FailWith(0)
	r.awaitReady(image)
}

func TestAMissingFileIsAnErrorUntilItIsPublished(t *testing.T) {
	r := newRig(t)
	url := r.origin.URL(fileName)
	image := r.create("image", strings.Replace(url, "://", "://user:hunter2@", 1)+"?token=hunter2")
	r.await(image, provisioningv1.BFBError, "Error", "True DownloadRefused: cannot download "+url+", still trying: HTTP 404")
	r.await(image, provisioningv1.BFBError, "Ready", "False DownloadRefused: cannot download "+url+", still trying: HTTP 404")
	var events eventsv1.EventList
	r.eventually("an event", func() bool {
		return r.client.List(t.Context(), &events, client.InNamespace(r.namespace)) == nil && len(events.Items) > 0
	})
	assert.NotContains(t, fmt.Sprint(image.Status, events), "hunter2")

	r.stop()
	r.limits.steady = 0
	r.start()
	r.requireQuietRetries(image)

	r.origin.StallAt(fileName, 100_000)
	r.origin.Publish(fileName, oldImage)
	r.await(image, provisioningv1.BFBDownloading, "Ready", "downloading "+url)
	assert.Nil(t, meta.FindStatusCondition(image.Status.Conditions, "Error"))
}

func TestADownloadResumesAfterARestart(t *testing.T) {
	r := newRig(t)
	r.origin.StallAt(fileName, 150_000)
	image := r.create("image", r.origin.Publish(fileName, oldImage))
	r.eventually("the first part arrives", func() bool {
		info, err := os.Stat(r.dir + "/partial/" + string(image.UID) + ".part")
		return err == nil && info.Size() == 150_000
	})
	r.stop()
	r.start()
	r.awaitReady(image)
	assert.Equal(t, origin.Stats{Requests: 2, Resumed: 1, Bytes: int64(len(oldImage)) + 1}, r.origin.Stats(fileName))
}

func TestABadChecksumIsFinal(t *testing.T) {
	r := newRig(t)
	image := r.create("image", r.origin.Publish(fileName, damaged(oldImage)))
	r.await(image, provisioningv1.BFBError, "Error", "True BadChecksum")
	r.origin.Publish(fileName, oldImage)
	r.stop()
	r.start()

	image.Spec.FileName = "edited.bfb"
	require.NoError(t, r.client.Update(t.Context(), image))
	r.await(image, provisioningv1.BFBError, "Ready", "False BadChecksum")
	assert.Never(t, func() bool { return r.origin.Stats(fileName).Requests > 1 }, 10*poll, poll)
	assert.Empty(t, filesIn(t, r.dir))
}

// loseStore takes the files away in one step. Removing them one by one would race with the download that follows.
func (r *rig) loseStore() {
	require.NoError(r.t, os.Rename(r.dir, filepath.Join(r.t.TempDir(), "lost")))
}

func TestALostImageIsFetchedAgain(t *testing.T) {
	r := newRig(t)
	image := r.create("image", r.origin.Publish(fileName, oldImage))
	r.awaitReady(image)
	digest := image.Status.Digest
	requests := r.origin.Stats(fileName).Requests
	restored := func(how string) {
		r.eventually(how, func() bool { return r.store.intact(digest, int64(len(oldImage))) })
		r.awaitReady(image)
		before := requests
		requests = r.origin.Stats(fileName).Requests
		assert.Greater(t, requests, before, how)
	}

	r.loseStore()
	r.store.Has(digest)
	restored("noticed by Has")

	r.loseStore()
	if file, err := r.store.Open(digest); err == nil {
		require.NoError(t, file.Close())
	}
	restored("noticed by Open")

	r.stop()
	r.dir, r.limits.check = t.TempDir(), poll
	r.start()
	restored("noticed at the start")

	require.NoError(t, os.Truncate(r.store.imagePath(digest), 10))
	restored("noticed by the periodic check")
}

func TestOtherBytesNeverReplaceALostImage(t *testing.T) {
	r := newRig(t)
	image := r.create("image", r.origin.Publish(fileName, oldImage))
	r.awaitReady(image)
	r.origin.Publish(fileName, newImage)
	r.loseStore()
	assert.False(t, r.store.Has(image.Status.Digest))
	r.await(image, provisioningv1.BFBError, "Error", "True ContentChanged")
	r.requireQuietRetries(image)
	assert.Equal(t, digestOf(oldImage), image.Status.Digest)
	assert.False(t, r.store.Has(digestOf(newImage)))

	r.origin.Publish(fileName, oldImage)
	r.awaitReady(image)
	requireStored(t, r.dir, outcome{digest: image.Status.Digest}, oldImage)
}

func TestDeletionWaitsForThoseWhoNeedTheImage(t *testing.T) {
	r := newRig(t)
	effect := provisioningv1.NodeEffect{Action: provisioningv1.Action{NoEffect: new(true)}}
	set := &provisioningv1.DPUSet{ObjectMeta: r.meta("all"), Spec: provisioningv1.DPUSetSpec{
		Strategy:    provisioningv1.DPUSetStrategy{Type: provisioningv1.OnDeleteStrategyType},
		DPUTemplate: provisioningv1.DPUTemplate{Spec: provisioningv1.DPUTemplateSpec{BFB: provisioningv1.BFBReference{Name: "image"}, DPUFlavor: "f", NodeEffect: effect}},
	}}
	dpu := &provisioningv1.DPU{ObjectMeta: r.meta("one"), Spec: provisioningv1.DPUSpec{
		DPUNodeName: "host", DPUDeviceName: "card", SerialNumber: "s", BFB: "image", DPUFlavor: "f", NodeEffect: effect,
	}}
	require.NoError(t, r.client.Create(t.Context(), set))
	require.NoError(t, r.client.Create(t.Context(), dpu))
	image := r.create("image", r.origin.Publish(fileName, oldImage))
	r.awaitReady(image)

	require.NoError(t, r.client.Delete(t.Context(), image))
	r.await(image, provisioningv1.BFBDeleting, "Deleted", "still used by DPUSet all")
	set.Spec.DPUTemplate.Spec.BFB.Name = "another"
	require.NoError(t, r.client.Update(t.Context(), set))
	r.await(image, provisioningv1.BFBDeleting, "Deleted", "still used by DPU one")
	r.await(image, provisioningv1.BFBDeleting, "Ready", "True")
	assert.True(t, r.store.Has(image.Status.Digest))

	kube.Conditions{List: &dpu.Status.Conditions, Now: time.Now()}.True(provisioningv1.DPUCondOSInstalled)
	require.NoError(t, r.client.Status().Update(t.Context(), dpu))
	r.awaitGone(image)

	abandoned := r.create("another", r.origin.URL(fileName))
	r.awaitReady(abandoned)
	require.NoError(t, r.client.Delete(t.Context(), abandoned))
	r.await(abandoned, provisioningv1.BFBDeleting, "Deleted", "DPUSet all")
	abandoned.Annotations = map[string]string{provisioningv1.AbandonAnnotation: "true"}
	require.NoError(t, r.client.Update(t.Context(), abandoned))
	r.awaitGone(abandoned)
}
