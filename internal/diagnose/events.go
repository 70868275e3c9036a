package diagnose

import (
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/sluice-gate/sluice/internal/text"
)

// eventDelay is how long an Event may take to be stored, and how much its time of whole seconds may be off.
const eventDelay = 2 * time.Second

// eventOf returns the latest of the Events that have one of the reasons, or nil.
func eventOf(events []*corev1.Event, reasons ...string) *corev1.Event {
	return lastEvent(events, func(event *corev1.Event) bool { return slices.Contains(reasons, event.Reason) })
}

// lastEvent returns the latest of the Events that match, or nil.
func lastEvent(events []*corev1.Event, matches func(*corev1.Event) bool) (last *corev1.Event) {
	for _, event := range events {
		if (last == nil || seenAt(last).Before(seenAt(event))) && matches(event) {
			last = event
		}
	}
	return last
}

// aboutContainer reports whether the kubelet has written an Event about the named container, or about the whole Pod.
func aboutContainer(event *corev1.Event, container string) bool {
	path := event.InvolvedObject.FieldPath
	return path == "" || strings.HasSuffix(path, "{"+container+"}")
}

// seenAt is when an Event last happened, by whichever of the two Event APIs it was written.
func seenAt(event *corev1.Event) time.Time {
	if event.Series != nil {
		return event.Series.LastObservedTime.Time
	}
	if event.LastTimestamp.IsZero() {
		return event.EventTime.Time
	}
	return event.LastTimestamp.Time
}

func firstSeenAt(event *corev1.Event) time.Time {
	for _, t := range []time.Time{event.FirstTimestamp.Time, event.EventTime.Time} {
		if !t.IsZero() {
			return t
		}
	}
	return seenAt(event)
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}

// detail puts a message of Kubernetes' after a cause.
func detail(message string) string {
	if message = strings.TrimSpace(message); message == "" {
		return ""
	}
	return ": " + text.Cut(message, 600)
}
