// Package settings carries what the DPFOperatorConfig says about the switch to
// the DPUs, which cannot read it, as a ConfigMap in each DPU cluster.
package settings

import (
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/fields"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	operatorv1 "github.com/pitcrew/pitcrew/api/operator/v1alpha1"
)

// The ConfigMap. It exists only while a setting differs from its default.
const (
	Namespace = operatorv1.DefaultNamespace
	Name      = "pitcrew-switch"
	// TimeoutKey holds secureFlowDeletionTimeout as a Go duration.
	TimeoutKey = "secureFlowDeletionTimeout"
)

// Key names the ConfigMap.
var Key = client.ObjectKey{Namespace: Namespace, Name: Name}

// Only narrows a cache of ConfigMaps to this one.
func Only() cache.ByObject {
	return cache.ByObject{Namespaces: map[string]cache.Config{Namespace: {FieldSelector: fields.OneTermEqualSelector("metadata.name", Name)}}}
}

// Timeout returns how long a node keeps its flows without the API server, and zero for ever. The ConfigMap may be nil.
func Timeout(settings *corev1.ConfigMap) (time.Duration, error) {
	if settings == nil || settings.Data[TimeoutKey] == "" {
		return 0, nil
	}
	timeout, err := time.ParseDuration(settings.Data[TimeoutKey])
	if err != nil || timeout < 0 {
		return 0, fmt.Errorf("%s in ConfigMap %s must be a duration of at least 0s, not %q", TimeoutKey, Key, settings.Data[TimeoutKey])
	}
	return timeout, nil
}
