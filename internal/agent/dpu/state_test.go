package dpu

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestAFailureThatDiffersOnlyInNumbersKeepsItsMessage(t *testing.T) {
	var s state
	for _, message := range []string{"12:00:01 read tcp :40001: reset", "12:00:31 read tcp :512: reset"} {
		s.setCondition("C", false, "R", message, time.Now())
	}
	assert.Equal(t, "12:00:01 read tcp :40001: reset", s.Status.Conditions[0].Message)
	s.setCondition("C", false, "R", "refused", time.Now())
	assert.Equal(t, "refused", s.Status.Conditions[0].Message)
}

func TestATokenOfUnknownAgeIsRenewedAtOnce(t *testing.T) {
	now := time.Now()
	stored := storedToken{Issued: now, RenewAt: now.Add(time.Hour)}
	assert.Equal(t, time.Hour, stored.untilRenewal(now))
	assert.Zero(t, stored.untilRenewal(now.Add(-time.Minute)))
}
