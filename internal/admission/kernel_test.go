package admission

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"
)

func TestKernelParametersThatMayStopABootDrawAWarning(t *testing.T) {
	handler := warnOfKernel(func(context.Context, admission.Request) admission.Response {
		return admission.Allowed("").WithWarnings("earlier")
	})
	var request admission.Request
	request.Object.Raw = []byte(`{"spec": {"grub": {"kernelParameters": ["rootwait root=/dev/sda1", "memtest=1", "mem=4G"]}}}`)
	response := handler(t.Context(), request)
	assert.True(t, response.Allowed)
	require.Len(t, response.Warnings, 3)
	assert.Contains(t, response.Warnings[1], "root= may leave a card unbootable")
	assert.Contains(t, response.Warnings[2], "mem= may leave a card unbootable")
}
