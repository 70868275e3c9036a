package audit

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/sourcegraph/conc/pool"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sluice-gate/sluice/api/v1alpha1"
	"github.com/sluice-gate/sluice/internal/rawjson"
	"github.com/sluice-gate/sluice/internal/ref"
	"github.com/sluice-gate/sluice/internal/validate"
)

// The labels of an Event that is a standing finding. With them, the next leader can read the findings back.
const (
	labelRule   = v1alpha1.Prefix + "rule"
	labelResult = v1alpha1.Prefix + "result"
)

const (
	// eventLife is a little less than the hour for which an API server keeps an Event after its last write.
	eventLife      = 55 * time.Minute
	writesInFlight = 8
)

// published is a finding as its Event has it.
type published struct {
	finding
	// first and last are the times of the Event's first and last write, in Unix seconds.
	first, last int64
	count       int32
}

// due reports whether the Event must be written to show a finding until the given time.
func (p published) due(f finding, until time.Time) bool {
	return p.finding != f || until.After(time.Unix(p.last, 0).Add(eventLife))
}

// event is written as a core Event, in which the message can change, unlike in one of events.k8s.io.
func (p published) event(name string) *corev1.Event {
	return &corev1.Event{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: p.namespace, Name: name, Labels: map[string]string{labelRule: p.rule, labelResult: string(p.result)},
		},
		InvolvedObject: p.reference(), Type: corev1.EventTypeWarning, Reason: reasonOf(p.rule), Message: p.message,
		Source: corev1.EventSource{Component: "sluice"}, ReportingController: "sluice",
		FirstTimestamp: metav1.Unix(p.first, 0), LastTimestamp: metav1.Unix(p.last, 0), Count: p.count,
	}
}

// reasonOf turns a rule's name into an Event's reason, as in ReferenceMissing.
func reasonOf(rule string) (reason string) {
	for word := range strings.SplitSeq(rule, "-") {
		reason += strings.ToUpper(word[:1]) + word[1:]
	}
	return reason
}

// readEvents reads what earlier audits have published. A new leader takes over their findings.
func (a *Auditor) readEvents(ctx context.Context, namespace string) error {
	events, standing := map[string]published{}, findings{}
	labelled := metav1.ListOptions{LabelSelector: labelRule}
	err := a.Pages.In(namespace).Each(ctx, corev1.SchemeGroupVersion.WithKind("Event"), labelled, func(raw []byte) {
		var e corev1.Event
		// Whoever can write an Event can give it the label, so it is not trusted to name a rule.
		if rawjson.Unmarshal(raw, &e) != nil || validate.Rules.Index(e.Labels[labelRule]) < 0 {
			return
		}
		about := e.InvolvedObject
		kind := ref.KindOf(schema.FromAPIVersionAndKind(about.APIVersion, about.Kind).GroupKind())
		f := finding{object{kind, about.APIVersion, e.Namespace, about.Name, about.UID}, e.Labels[labelRule], resultWarn, e.Message}
		if e.Labels[labelResult] == string(resultFail) {
			f.result = resultFail
		}
		events[e.Name], standing[e.Name] = published{f, e.FirstTimestamp.Unix(), e.LastTimestamp.Unix(), e.Count}, f
	})
	if err != nil {
		return fmt.Errorf("list the Events of earlier audits: %w", err)
	}
	if a.events = events; a.standing == nil {
		a.standing = standing
	}
	return nil
}

// writeEvents brings the Events in line with the standing findings. A write that fails is tried again in the next audit.
// With renew, it also writes those that would expire before then.
func (a *Auditor) writeEvents(ctx context.Context, namespace string, renew bool) error {
	now := a.Clock.Now()
	until := now
	if renew {
		until = now.Add(a.Interval)
	}
	var due []string
	for name, f := range a.standing {
		if f.in(namespace) && a.events[name].due(f, until) {
			due = append(due, name)
		}
	}
	for name := range a.events {
		if _, stands := a.standing[name]; !stands {
			due = append(due, name)
		}
	}

	writes := pool.New().WithMaxGoroutines(writesInFlight).WithErrors().WithFirstError()
	for _, name := range due {
		writes.Go(func() error { return a.writeEvent(ctx, name, now) })
	}
	if err := writes.Wait(); err != nil {
		return fmt.Errorf("write an Event: %w", err)
	}
	return nil
}

func (a *Auditor) writeEvent(ctx context.Context, name string, now time.Time) error {
	before := a.events[name]
	f, stands := a.standing[name]
	if !stands {
		return client.IgnoreNotFound(a.Client.Delete(ctx, before.event(name)))
	}
	// The update of an Event needs no resourceVersion, and creates one that is absent or has expired.
	return a.Client.Update(ctx, published{f, cmp.Or(before.first, now.Unix()), now.Unix(), before.count + 1}.event(name))
}
