package workload

import (
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// quickMapper remembers mappings. A cache for one namespace asks for one on
// every read, and the usual mapper searches every API group to answer.
type quickMapper struct {
	meta.RESTMapper
	known sync.Map
}

// RESTMapping implements meta.RESTMapper.
func (m *quickMapper) RESTMapping(kind schema.GroupKind, versions ...string) (*meta.RESTMapping, error) {
	key := kind.WithVersion(strings.Join(versions, ","))
	known, _ := m.known.Load(key)
	if mapping, ok := known.(*meta.RESTMapping); ok {
		return mapping, nil
	}
	mapping, err := m.RESTMapper.RESTMapping(kind, versions...)
	if err == nil {
		m.known.Store(key, mapping)
	}
	return mapping, err
}
