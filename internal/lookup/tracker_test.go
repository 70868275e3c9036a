package lookup

import (
	"testing"

	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/sluice-gate/sluice/api/v1alpha1"
	"github.com/sluice-gate/sluice/internal/ready"
	"github.com/sluice-gate/sluice/internal/ref"
)

func TestTrackerRepeatsARequestForWhatItsLastPassRead(t *testing.T) {
	tracker := (&Cluster{trackers: map[*Tracker]struct{}{}}).NewTracker()
	queue := workqueue.NewTypedRateLimitingQueue(workqueue.DefaultTypedControllerRateLimiter[reconcile.Request]())
	defer queue.ShutDown()
	if err := tracker.Start(t.Context(), queue); err != nil {
		t.Fatal(err)
	}
	var req reconcile.Request
	job := ref.To(ref.Job, "ns", "migrate")
	wakes := func(when string, want bool) {
		t.Helper()
		tracker.changed(job, &ready.Sighting{Success: v1alpha1.Success{Target: job.String()}})
		if woken, witnessed := queue.Len() > 0, len(tracker.Witnessed(req)) > 0; woken != want || witnessed != want {
			t.Errorf("%s: woken %v, witnessed %v; want %v", when, woken, witnessed, want)
		}
		for queue.Len() > 0 {
			item, _ := queue.Get()
			queue.Done(item)
		}
	}
	end := func() { tracker.sweep(req, tracker.requests[req], tracker.requests[req].pass) }

	tracker.Snapshot(t.Context(), req).track(job)
	end()
	wakes("after a pass that read it", true)
	late := tracker.Snapshot(t.Context(), req)
	wakes("during the next pass", true)
	end()
	wakes("after a pass that did not read it", false)
	if len(tracker.requests)+len(tracker.readers) > 0 {
		t.Errorf("left over: %v and %v", tracker.requests, tracker.readers)
	}
	late.track(job)
	wakes("after a read that outlasts its pass", true)
}
