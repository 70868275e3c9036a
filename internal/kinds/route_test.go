package kinds_test

import (
	"testing"

	"github.com/sluice-gate/sluice/internal/ready"
	"github.com/sluice-gate/sluice/internal/ref"
	"github.com/sluice-gate/sluice/internal/snapshot"
	"github.com/sluice-gate/sluice/test/fixture"
)

func TestARouteIsWaitedForLikeAnyCustomKind(t *testing.T) {
	for status, want := range map[string]bool{"{}": false, "{conditions: [{type: Ready, status: 'True'}]}": true} {
		s := fixture.Snapshot(t, fixture.Object("gateway.networking.k8s.io/v1", "HTTPRoute", "shop", "spec: {}\nstatus: "+status))
		if state := ready.Dependency(s, ref.To(ref.HTTPRoute, "test", "shop"), nil); (state.Phase == snapshot.Ready) != want {
			t.Errorf("with the status %s, it is %+v", status, state)
		}
	}
}
