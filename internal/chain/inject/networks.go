package inject

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"

	svcv1 "github.com/pitcrew/pitcrew/api/svc/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/kube"
)

const argsKey = "cni-args"

// network is one element of a pod's networks annotation.
type network struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	Interface string `json:"interface"`

	// fields holds the whole element, so that what only Multus knows survives.
	fields map[string]json.RawMessage
	args   map[string]json.RawMessage
}

func parseNetworks(annotation string) ([]network, error) {
	var elements []json.RawMessage
	if err := json.Unmarshal([]byte(annotation), &elements); err != nil {
		return nil, fmt.Errorf("it is not a JSON list: %w", err)
	}
	networks := make([]network, len(elements))
	for i, element := range elements {
		n := &networks[i]
		err := errors.Join(json.Unmarshal(element, n), json.Unmarshal(element, &n.fields))
		if err != nil || n.fields == nil {
			return nil, fmt.Errorf("element %d is not an object with a name, a namespace and an interface as text", i)
		}
		if raw, ok := n.fields[argsKey]; ok && json.Unmarshal(raw, &n.args) != nil {
			return nil, fmt.Errorf("%s of element %d is not an object", argsKey, i)
		}
	}
	return networks, nil
}

func formatNetworks(networks []network) string {
	elements := make([]map[string]json.RawMessage, len(networks))
	for i, n := range networks {
		elements[i] = n.fields
	}
	return string(encode(elements))
}

func (n network) placeholder() bool {
	return n.Namespace == svcv1.PlaceholderNetworkNamespace && n.Name == svcv1.PlaceholderNetworkName
}

// arguments are what a chain gives one interface of a pod.
type arguments struct {
	MTU                    int      `json:"mtu"`
	PoolNames              []string `json:"poolNames,omitempty"`
	PoolType               string   `json:"poolType,omitempty"`
	AllocateDefaultGateway *bool    `json:"allocateDefaultGateway,omitempty"`
}

func (a arguments) digest() string { return kube.JSONHash(a) }

// current returns the arguments that the element has now, as far as they can be read.
func (n network) current() arguments {
	var a arguments
	_ = json.Unmarshal(n.fields[argsKey], &a)
	return a
}

// has reports whether merging the arguments would change nothing.
func (n network) has(a arguments) bool {
	return reflect.DeepEqual(n.with(a).current(), n.current())
}

// with returns the element with the arguments laid over its own.
func (n network) with(a arguments) network {
	args := map[string]json.RawMessage{}
	maps.Copy(args, n.args)
	_ = json.Unmarshal(encode(a), &args) // It is an object, and decoding into a map adds to it.
	n.fields, n.args = maps.Clone(n.fields), args
	n.fields[argsKey] = encode(args)
	return n
}

// encode is for values that always encode: ours, and those that were just decoded.
func encode[T any](value T) json.RawMessage {
	data, _ := json.Marshal(value) //nolint:errchkjson // See above.
	return data
}
