package kube

import (
	"hash/maphash"
	"maps"
	"reflect"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// Compact is a cache transform. It drops an object's managed fields, and has the rest share
// memory with equal parts of other objects: a fleet's labels, conditions and specs are much
// alike. So changing a cached object may change others too.
func Compact(item any) (any, error) {
	object, ok := item.(metav1.Object)
	// An informer may pass an object twice, and by then others can be reading its parts.
	if !ok || object.GetManagedFields() == nil {
		return item, nil
	}
	object.SetManagedFields(nil)
	if _, loose := item.(runtime.Unstructured); !loose {
		recent, _ := recentParts.Get().(*parts)
		defer recentParts.Put(recent)
		recent.share(reflect.ValueOf(item).Elem())
	}
	return item, nil
}

// partSlots is enough for a common part to be seen again before a rare one displaces it.
const partSlots = 1 << 13

// parts are the strings, and the pointers, slices and maps, that were seen last, by their hash.
type parts struct {
	texts  [partSlots]string
	others [partSlots]struct {
		hash  uint64
		value any
	}
}

var (
	// recentParts is a pool, so that informers need no lock, and a manager at rest keeps none.
	recentParts = sync.Pool{New: func() any { return new(parts) }}
	partSeed    = maphash.MakeSeed()
	labelsType  = reflect.TypeFor[map[string]string]()
)

func mix(hash, more uint64) uint64 {
	hash = (hash ^ more) * 0x9e3779b97f4a7c15
	return hash ^ hash>>29
}

func (p *parts) text(text string) (shared string, hash uint64) {
	hash = maphash.String(partSeed, text)
	slot := &p.texts[hash%partSlots]
	if *slot != text {
		*slot = text
	}
	return *slot, hash
}

// share replaces what it can of v with equal parts seen before. Equal values get equal hashes.
func (p *parts) share(v reflect.Value) (hash uint64) {
	switch v.Kind() {
	case reflect.String:
		if v.Len() == 0 {
			return 0
		}
		text, hash := p.text(v.String())
		if v.CanSet() {
			v.SetString(text)
		}
		return hash
	case reflect.Bool:
		if v.Bool() {
			return 1
		}
	case reflect.Int, reflect.Int32, reflect.Int64:
		return uint64(v.Int())
	case reflect.Struct:
		for i := range v.NumField() {
			hash = mix(hash, p.share(v.Field(i))) + 1
		}
	case reflect.Pointer, reflect.Slice, reflect.Map:
		// What cannot be set is private to its type, or is a copy from a map.
		if !v.IsNil() && v.CanSet() {
			hash = mix(p.shareContent(v), maphash.Comparable(partSeed, v.Type()))
			p.shareWhole(v, hash)
		}
	default:
	}
	return hash
}

func (p *parts) shareContent(v reflect.Value) (hash uint64) {
	switch {
	case v.Kind() == reflect.Pointer:
		return p.share(v.Elem())
	case v.Type() == labelsType:
		labels, _ := v.Interface().(map[string]string)
		for key, value := range labels {
			key, keyHash := p.text(key)
			value, valueHash := p.text(value)
			labels[key] = value // This replaces the stored key too.
			hash += mix(mix(0, keyHash), valueHash)
		}
	case v.Kind() == reflect.Map:
		for entry := v.MapRange(); entry.Next(); {
			hash += mix(mix(0, p.share(entry.Key())), p.share(entry.Value()))
		}
	case v.Type().Elem().Kind() == reflect.Uint8:
		return maphash.Bytes(partSeed, v.Bytes())
	default:
		for i := range v.Len() {
			hash = mix(hash, p.share(v.Index(i))) + 1
		}
	}
	return hash
}

func (p *parts) shareWhole(v reflect.Value, hash uint64) {
	slot := &p.others[hash%partSlots]
	if slot.hash == hash && equalParts(slot.value, v.Interface()) {
		v.Set(reflect.ValueOf(slot.value))
		return
	}
	// A decoder leaves room to grow, which is wasted, and which two appends would both use.
	if v.Kind() == reflect.Slice && v.Cap() > v.Len() {
		exact := reflect.MakeSlice(v.Type(), v.Len(), v.Len())
		reflect.Copy(exact, v)
		v.Set(exact)
	}
	slot.hash, slot.value = hash, v.Interface()
}

func equalParts(a, b any) bool {
	if a, ok := a.(map[string]string); ok {
		b, ok := b.(map[string]string)
		return ok && maps.Equal(a, b)
	}
	return reflect.DeepEqual(a, b)
}
