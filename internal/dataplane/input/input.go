// Package input describes the ConfigMaps and Secrets that a run reads, and hashes them.
package input

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"

	dataplanev1 "github.com/pitcrew/pitcrew/api/dataplane/v1beta1"
)

// Ref names a ConfigMap or a Secret.
type Ref struct {
	Secret bool
	Name   string
}

func (r Ref) String() string {
	if r.Secret {
		return "Secret " + r.Name
	}
	return "ConfigMap " + r.Name
}

// RefOf returns the object of a valid source, and whether it may be missing.
func RefOf(source dataplanev1.DataSource) (ref Ref, optional bool) {
	if source.SecretRef != nil {
		return Ref{Secret: true, Name: source.SecretRef.Name}, source.SecretRef.Optional
	}
	if source.ConfigMapRef != nil {
		return Ref{Name: source.ConfigMapRef.Name}, source.ConfigMapRef.Optional
	}
	return Ref{}, true
}

// Data is the content of a ConfigMap or a Secret.
type Data struct {
	Values map[string][]byte
	Labels map[string]string
	Hash   string
}

// FromConfigMap returns a ConfigMap's data, binary or not.
func FromConfigMap(c *corev1.ConfigMap) *Data {
	values := map[string][]byte{}
	for key, value := range c.Data {
		values[key] = []byte(value)
	}
	for key, value := range c.BinaryData {
		values[key] = value
	}
	return &Data{Values: values, Labels: c.Labels, Hash: Hash(struct {
		Data       map[string]string `json:"data,omitempty"`
		BinaryData map[string][]byte `json:"binaryData,omitempty"`
	}{c.Data, c.BinaryData})}
}

// FromSecret returns a Secret's data.
func FromSecret(s *corev1.Secret) *Data {
	return &Data{Values: s.Data, Labels: s.Labels, Hash: Hash(struct {
		Data map[string][]byte `json:"data,omitempty"`
		Type corev1.SecretType `json:"type,omitempty"`
	}{s.Data, s.Type})}
}

// Reader returns an object's data, or nil if there is no such object.
type Reader func(Ref) (*Data, error)

// Need is a Reader for which a missing object is an error, unless it is optional.
func (read Reader) Need(ref Ref, optional bool) (*Data, error) {
	data, err := read(ref)
	if err == nil && data == nil && !optional {
		err = fmt.Errorf("%s does not exist", ref)
	}
	return data, err
}

// Hashes has the hash of each object, and "" for one that is missing.
type Hashes map[Ref]string

// Hashes returns those of the sources.
func (read Reader) Hashes(sources []dataplanev1.DataSource) (Hashes, error) {
	hashes := Hashes{}
	for _, source := range sources {
		ref, _ := RefOf(source)
		data, err := read(ref)
		if err != nil {
			return nil, err
		}
		if hashes[ref] = ""; data != nil {
			hashes[ref] = data.Hash
		}
	}
	return hashes, nil
}

// In returns the map of a status that has the object's hash.
func (r Ref) In(applied *dataplanev1.Applied) *map[string]string {
	if r.Secret {
		return &applied.SecretHashes
	}
	return &applied.ConfigMapHashes
}

// Record adds the hashes that a status lacks. The first reading stands, since some hosts may have only that.
func (h Hashes) Record(applied *dataplanev1.Applied) {
	for ref, hash := range h {
		recorded := ref.In(applied)
		if hash == "" || (*recorded)[ref.Name] != "" {
			continue
		}
		if *recorded == nil {
			*recorded = map[string]string{}
		}
		(*recorded)[ref.Name] = hash
	}
}

// Match reports whether a status has exactly these hashes for these objects.
func (h Hashes) Match(applied *dataplanev1.Applied) bool {
	for ref, hash := range h {
		if (*ref.In(applied))[ref.Name] != hash {
			return false
		}
	}
	return true
}

// Hash returns the SHA-256 of a value's JSON, spelt as OpenStack's operators spell it. The value must be one that JSON can hold.
func Hash[T any](value T) string {
	data, err := json.Marshal(value)
	if err != nil {
		panic(fmt.Sprintf("hashing a %T: %v", value, err))
	}
	var numbers []string
	for _, b := range sha256.Sum256(data) {
		numbers = append(numbers, strings.Map(func(digit rune) rune { return rune("456789bcdf"[digit-'0']) }, strconv.Itoa(int(b))))
	}
	return "n" + strings.Join(numbers, "h") + "q"
}
