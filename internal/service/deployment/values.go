package deployment

import (
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/json"
)

// values are a chart's values, as decoded JSON.
type values = map[string]any

func decodeValues(raw *runtime.RawExtension) (values, error) {
	if raw == nil || len(raw.Raw) == 0 {
		return nil, nil
	}
	var decoded values
	if json.Unmarshal(raw.Raw, &decoded) != nil {
		return nil, errors.New("the values must be a map")
	}
	return decoded, nil
}

func encodeValues(v values) (*runtime.RawExtension, error) {
	if len(v) == 0 {
		return nil, nil
	}
	data, err := json.Marshal(v)
	if err != nil {
		return nil, fmt.Errorf("encoding the values: %w", err)
	}
	return &runtime.RawExtension{Raw: data}, nil
}

// mergeValues lays over on base, and changes neither. Maps are merged. Anything else
// is replaced, by a null too, which tells Helm to drop the chart's default.
func mergeValues(base, over values) values {
	merged := make(values, len(base)+len(over))
	for key, value := range base {
		merged[key] = value
	}
	for key, value := range over {
		below, belowIsMap := merged[key].(values)
		if above, aboveIsMap := value.(values); aboveIsMap && belowIsMap {
			value = mergeValues(below, above)
		}
		merged[key] = value
	}
	return merged
}
