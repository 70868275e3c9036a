package validate

import (
	"fmt"
	"slices"

	"github.com/sluice-gate/sluice/api/v1alpha1"
	"github.com/sluice-gate/sluice/internal/lock"
	"github.com/sluice-gate/sluice/internal/ready"
	"github.com/sluice-gate/sluice/internal/ref"
	"github.com/sluice-gate/sluice/internal/snapshot"
	"github.com/sluice-gate/sluice/internal/workload"
)

// holdRisk finds holds that can hurt.
func holdRisk(in *input) []Finding {
	if in.Profile == Gate {
		return nothingHolds(in)
	}
	if !in.AllNeeds().Any() {
		return movedByHelm(in)
	}
	return slices.Concat(riskyTiming(in), writerBehindLongRunning(in), locksOutItsDependency(in), passesOnLastRelease(in),
		notOnTemplate(in), movedByHelm(in))
}

func risk(field, subject, cause, wayOut string) Finding {
	return Finding{Field: field, Subject: subject, Cause: cause, WayOut: wayOut}
}

// riskyTiming finds the settings of a held workload that do not allow for the wait.
func riskyTiming(in *input) (out []Finding) {
	for _, pod := range in.Templates {
		if pod.Needs.Any() {
			out = append(out, in.timingRisks(pod.Timing)...)
		}
	}
	return out
}

func (in *input) timingRisks(t workload.Timing) (out []Finding) {
	if t.Deadline != "" {
		out = append(out, risk(t.Deadline, t.Deadline,
			"this deadline runs while the Pods are held, so the Job can fail before it starts",
			"set activeDeadlineSeconds in the pod spec instead"))
	}
	if t.PilesUp != "" {
		out = append(out, risk(t.PilesUp, t.PilesUp, "each scheduled run adds a Job even while earlier ones are held, so they pile up",
			"set it to Forbid"))
	}
	// A long-running workload keeps its locks through a rollout, so only dependencies can hold up its new Pods.
	if t.StopsAll != "" && len(in.After) > 0 {
		out = append(out, risk(t.StopsAll, t.StopsAll,
			"old Pods stop before new ones start, so the workload can be down while those are held",
			"use a rolling update with maxUnavailable: 0"))
	}
	// StatefulSets and DaemonSets update this way by default, so warn only on an UPDATE, and only if a dependency is not ready.
	if t.StopsOne != "" && in.old != nil {
		for _, dep := range in.After {
			if state := ready.Dependency(in.snap, dep.Ref, in.successes()); state.Phase != snapshot.Ready {
				out = append(out, risk(t.StopsOne, t.StopsOne,
					fmt.Sprintf("a rollout stops each old Pod first, and its replacement is held, since %s %s", dep.Ref,
						in.reason(dep.Ref, state, "is not ready")),
					"roll out when that is ready"))
			}
		}
	}
	return out
}

func writerBehindLongRunning(in *input) (out []Finding) {
	for _, dep := range in.Writes {
		dataset, answer := snapshot.Typed[*v1alpha1.Dataset](in.snap, dep.Ref)
		if answer != snapshot.Found {
			continue
		}
		for _, h := range in.inTheWay(dataset, v1alpha1.Write) {
			if holder := lock.HolderRef(dataset.Namespace, h); lock.NeverEnds(in.snap, holder) {
				out = append(out, risk(dep.Field, "behind a service "+dep.Ref.Name,
					fmt.Sprintf("%s is held by %s, which never ends by itself", dep.Ref, in.name(holder)),
					"stop that to let this writer in"))
			}
		}
	}
	return out
}

// locksOutItsDependency finds a long-running workload whose running Pods will keep the next run of its dependency from its lock.
func locksOutItsDependency(in *input) (out []Finding) {
	if !slices.ContainsFunc(in.Templates, func(pod *workload.Template) bool { return pod.Role == workload.LongRunning }) {
		return nil
	}
	for _, want := range in.Locks() {
		for _, dep := range in.After {
			target, answer := in.snap.Get(dep.Ref)
			if answer != snapshot.Found {
				continue
			}
			if access := target.Access(want.Ref.Name); access != "" && lock.Conflicts(access, want.Access) {
				out = append(out, risk(want.Field, fmt.Sprint("locks out ", dep.Ref.Object(), " ", want.Ref.Name),
					fmt.Sprintf("this workload keeps its lock on %s, so the next run of its dependency %s cannot get one", want.Ref, dep.Ref.Object()),
					"scale it to zero for that run, or drop this lock"))
			}
		}
	}
	return out
}

// passesOnLastRelease finds a new image that would start at once, because its dependency succeeded for the previous release.
func passesOnLastRelease(in *input) (out []Finding) {
	if in.old == nil || !hasNewImage(in.View, in.old) {
		return nil
	}
	for _, dep := range in.After {
		kind := dep.Ref.Kind
		if kind != ref.Job && kind != ref.Operation || dep.Ref.Version != "" || !workload.Has(in.old.After, dep.Ref) {
			continue
		}
		// A pool's field after orders only its first start, so adding a version there would not hold a new image.
		if dep.FirstStartOnly {
			continue
		}
		if ready.Dependency(in.snap, dep.Ref, in.successes()).Phase == snapshot.Ready && !in.ranAgain(dep.Ref) {
			out = append(out, risk(dep.Field, "last release "+dep.Ref.String(),
				fmt.Sprintf("the new image will start at once, since %s has already succeeded for the previous image", dep.Ref),
				fmt.Sprintf("to wait for its next run, label it %s and write %s@<version>", v1alpha1.LabelVersion, dep.Ref)))
		}
	}
	return out
}

// ranAgain reports whether the target has been recreated, with a new UID, since the workload saw it succeed.
func (in *input) ranAgain(r ref.Ref) bool {
	target, answer := in.snap.Get(r)
	return answer == snapshot.Found && slices.ContainsFunc(in.successes(), func(s v1alpha1.Success) bool {
		return s.Target == r.String() && s.UID != target.UID()
	})
}

func hasNewImage(w, old *workload.View) bool {
	had := map[string]bool{}
	for _, pod := range old.Templates {
		for c := range pod.AllContainers() {
			had[c.Image] = true
		}
	}
	for _, pod := range w.Templates {
		for c := range pod.AllContainers() {
			if !had[c.Image] {
				return true
			}
		}
	}
	return false
}

// notOnTemplate finds an annotation that the Pods will not follow: one edited on a Job, or set before Sluice was installed.
func notOnTemplate(in *input) (out []Finding) {
	if !in.exists() || !in.TakesAnnotations() {
		return nil
	}
	own, template := in.Metadata[0], in.Metadata[len(in.Metadata)-1]
	for _, key := range workload.HoldAnnotations {
		value, metadata := in.Annotation(key)
		_, onTemplate := template.Annotations[key]
		edited := in.old != nil && own.Annotations[key] != in.old.Metadata[0].Annotations[key] &&
			own.Annotations[key] != template.Annotations[key]
		switch {
		case in.FixedTemplate && (edited || !onTemplate && value != ""):
			out = append(out, risk(own.AnnotationField(key), "not on the template "+key,
				"this does not reach the Pods, since a Job's template is immutable", "delete the Job, and create it again"))
		case !onTemplate && value != "":
			out = append(out, risk(metadata.AnnotationField(key), "not on the template "+key,
				"the pod template lacks this annotation, so the Pods are not held for it",
				"set it on the pod template too, or roll the workload out again"))
		}
	}
	return out
}

// movedByHelm finds a lock annotation that an update removes from a Helm workload, and so from its pod template.
// The chart may only have moved it to the template. That request looks the same, because Helm sends no value that equals Sluice's copy.
func movedByHelm(in *input) (out []Finding) {
	if in.old == nil || !in.TakesAnnotations() || in.Metadata[0].Annotations["meta.helm.sh/release-name"] == "" {
		return nil
	}
	for _, key := range []string{v1alpha1.AnnotationReads, v1alpha1.AnnotationWrites} {
		if _, metadata := in.Annotation(key); metadata == nil && in.old.Metadata[0].Annotations[key] != "" {
			out = append(out, risk(in.Metadata[0].AnnotationField(key), "moved by Helm "+key,
				"new Pods no longer take this lock", "if the chart has only moved the annotation to the pod template, upgrade once more"))
		}
	}
	return out
}

// nothingHolds finds a workload that asks for a hold in the gate profile.
func nothingHolds(in *input) []Finding {
	if !in.TakesAnnotations() {
		return nil
	}
	for _, key := range workload.HoldAnnotations {
		if value, metadata := in.Annotation(key); value != "" {
			return []Finding{risk(metadata.AnnotationField(key), "nothing holds",
				"nothing will hold these Pods, since Sluice does not run in the full profile", "install that profile, or remove the annotation")}
		}
	}
	return nil
}
