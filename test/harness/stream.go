package harness

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"
)

// A Stream is a steady flow of requests, none of which may fail.
type Stream struct {
	ns   *Namespace
	sent atomic.Int64
	stop func()
}

// Stream calls send, with 0, 1, 2 and so on, until Stop. Each error fails the test.
func (ns *Namespace) Stream(send func(n int) error) *Stream {
	ctx, cancel := context.WithCancel(ns.t.Context())
	failures := make(chan []error, 1)
	s := &Stream{ns: ns}
	go func() {
		var errs []error
		for n := 0; ctx.Err() == nil; n++ {
			// A request that the end of the test cuts short has not failed.
			if err := send(n); err != nil && ns.t.Context().Err() == nil {
				errs = append(errs, fmt.Errorf("request %d at %s: %w", n, time.Now().Format(time.StampMilli), err))
			}
			s.sent.Add(1)
			time.Sleep(interval)
		}
		failures <- errs
	}()
	s.stop = sync.OnceFunc(func() {
		cancel()
		if errs := <-failures; len(errs) > 0 {
			ns.t.Errorf("%d of %d requests failed, first:\n%v", len(errs), s.sent.Load(), errors.Join(errs[:min(len(errs), 5)]...))
		}
	})
	ns.t.Cleanup(s.stop)
	return s
}

// AnnotatedCreates is a Stream of Pods whose calls fail closed. Each must come back held.
func (ns *Namespace) AnnotatedCreates() *Stream {
	const pod = `
apiVersion: v1
kind: Pod
metadata: {generateName: stream-, annotations: {sluice.dev/after: job/never}}
spec: {containers: [{name: c, image: busybox}]}`
	return ns.Stream(func(int) error {
		result := ns.Create(pod)
		if result.Err == nil && result.Objects[0].Object["spec"].(map[string]any)["schedulingGates"] == nil {
			return fmt.Errorf("pod %s was admitted with no gate", result.Objects[0].GetName())
		}
		return result.Err
	})
}

// Await waits until n more requests have been answered.
func (s *Stream) Await(n int) {
	s.ns.t.Helper()
	want := s.sent.Load() + int64(n)
	Eventually(s.ns.t, func() error {
		if got := s.sent.Load(); got < want {
			return fmt.Errorf("%d of %d requests were answered", got, want)
		}
		return nil
	})
}

// Stop ends the stream and reports its failures. The end of the test does that too.
func (s *Stream) Stop() { s.stop() }
