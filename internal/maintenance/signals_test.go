package maintenance

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	maintenancev1 "github.com/pitcrew/pitcrew/api/maintenance/v1alpha1"
)

func TestALaterRevisionsRequestorJoinsAndOneThatLeftStaysAway(t *testing.T) {
	s := &signal{}
	require.NoError(t, addOnce(s, maintenancev1.AddedRequestorsAnnotation, []string{"chain", "first", "chain"}))
	assert.Equal(t, []string{"chain", "first"}, s.Spec.Requestor)
	s.Spec.Requestor = nil
	require.NoError(t, addOnce(s, maintenancev1.AddedRequestorsAnnotation, []string{"chain", "second"}))
	assert.Equal(t, []string{"second"}, s.Spec.Requestor)
}
