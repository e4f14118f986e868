package stack

import (
	"testing"

	"github.com/stretchr/testify/assert"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	nicv1 "github.com/pitcrew/pitcrew/api/nic/v1alpha1"
)

func TestAnAdoptedPodIsCurrentOnlyWithThePolicysVersionAndEnvironment(t *testing.T) {
	driver := parse(t, `ofedDriver: {IMAGE, env: [{name: A, value: b}]}`).OFEDDriver
	current := func(tag string, env ...corev1.EnvVar) bool {
		pool := Pool{Platform: jammy, Image: driver.Name() + ":" + tag}
		return AdoptedRevision(driver, pool, &corev1.Pod{Spec: corev1.PodSpec{Containers: []corev1.Container{{Env: env}}}}) == Revision(driver, pool)
	}
	wanted := corev1.EnvVar{Name: "A", Value: "b"}
	assert.True(t, current(jammy.SourceTag(driver.Version), corev1.EnvVar{Name: "THEIRS"}, wanted))
	assert.True(t, current(jammy.PrecompiledTag(driver.Version), wanted))
	assert.False(t, current(jammy.SourceTag("24.10-0.7.0.0-0"), wanted))
	assert.False(t, current(jammy.SourceTag(driver.Version), corev1.EnvVar{Name: "A", Value: "earlier"}))
}

func TestAMirrorMovesTheDriversImagesAndKeepsItsRevision(t *testing.T) {
	s := parse(t, `ofedDriver: {IMAGE, upgradePolicy: {autoUpgrade: true, safeLoad: true}}`)
	site := Site{Pools: []Pool{{Platform: jammy, Image: "registry.example/nic/thing:tag"}}}
	plain := ofKind[*appsv1.DaemonSet](objects(s, site))[0].Spec.Template
	site.Images.Mirror = "mirror.test"
	mirrored := ofKind[*appsv1.DaemonSet](objects(s, site))[0].Spec.Template
	assert.Equal(t, "mirror.test/nic/thing:tag", mirrored.Spec.Containers[0].Image)
	assert.Equal(t, "mirror.test/nic/"+safeLoadImage, mirrored.Spec.InitContainers[0].Image)
	assert.Equal(t, plain.Annotations[nicv1.RevisionAnnotation], mirrored.Annotations[nicv1.RevisionAnnotation])
	assert.NotEqual(t, plain.Annotations[nicv1.TemplateAnnotation], mirrored.Annotations[nicv1.TemplateAnnotation], "a pod that could not pull is to be replaced")
}
