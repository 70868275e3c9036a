package hold

import (
	"testing"

	"github.com/sluice-gate/sluice/test/fixture"
)

func TestAManualLockLeavesEvents(t *testing.T) {
	s := newScene(t, fixture.Dataset("d", "spec: {manualLock: {reason: audit}}"))
	s.hears(`Dataset/d Normal LockedByHand The Dataset is locked by hand ("audit")`)
	s.MustApply(fixture.Dataset("d", "spec: {}"))
	s.hears("Dataset/d Normal UnlockedByHand")
}
