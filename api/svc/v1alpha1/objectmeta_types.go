package v1alpha1

// ObjectMeta is the metadata that an object passes on to what it generates.
type ObjectMeta struct {
	// Labels are put on the generated object.
	Labels map[string]string `json:"labels,omitempty"`

	// Annotations are put on the generated object.
	Annotations map[string]string `json:"annotations,omitempty"`
}
