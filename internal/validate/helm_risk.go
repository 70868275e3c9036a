package validate

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/sluice-gate/sluice/api/v1alpha1"
	"github.com/sluice-gate/sluice/internal/ref"
	"github.com/sluice-gate/sluice/internal/snapshot"
	"github.com/sluice-gate/sluice/internal/workload"
)

// hookComesFirst finds, in a rendered chart, what a pre-install hook needs and Helm sends only after that hook has ended.
func hookComesFirst(in *input) (out []Finding) {
	own := in.Metadata[0].Annotations
	if in.Origin != Manifest || !listsAny(own[workload.HelmHook], "pre-install") || in.Ref.Kind != ref.Job && in.Ref.Kind != ref.Pod {
		return nil
	}
	weight := func(annotations map[string]string) int {
		return workload.HookWeight(annotations[workload.HelmHookWeight])
	}
	for r := range in.Templates[0].References(in.Ref.Namespace) {
		if r.Optional || r.Use == workload.ForImagePull || alwaysThere(r.Ref) {
			continue
		}
		object, _ := in.snap.Get(r.Ref)
		if object == nil || object.ClusterScoped {
			continue
		}
		if other := object.Raw.GetAnnotations(); !listsAny(other[workload.HelmHook], "pre-install") || weight(other) > weight(own) {
			out = append(out, Finding{
				Field: r.Field(), Subject: "hook needs " + r.Ref.String(),
				Cause:  fmt.Sprintf("Helm creates %s only after this pre-install hook has ended, so on a first install the hook cannot start", r.Ref),
				WayOut: "make that a pre-install hook too, with a lower " + workload.HelmHookWeight + ", or run this hook post-install",
			})
		}
	}
	return out
}

// listsAny reports whether the value of one of Helm's annotations has one of the given entries.
func listsAny(list string, wanted ...string) bool {
	entries, _ := ref.Split(strings.ToLower(list))
	return slices.ContainsFunc(entries, func(entry string) bool { return slices.Contains(wanted, entry) })
}

// helmHook finds an Operation that is a Helm hook. Helm waits for a hook only if it is a Job or a Pod, and takes any other
// for done once it exists. A Cron or OnEvent Operation has no end that Helm could wait for, so it is no finding.
func helmHook(in *input) []Finding {
	op, ok := in.Object.(*v1alpha1.Operation)
	if !ok || op.Annotations[workload.HelmHook] == "" || cmp.Or(op.Spec.RunPolicy, v1alpha1.RunOnce) != v1alpha1.RunOnce {
		return nil
	}
	return []Finding{{
		Field: in.Metadata[0].AnnotationField(workload.HelmHook), Subject: "hook",
		Cause:  "Helm does not wait for a hook that is an Operation, so it goes on at once and reports success even if the run fails",
		WayOut: "make the hook a Job, or remove this annotation and hold the workloads with " + v1alpha1.AnnotationAfter,
	}}
}

// helmHookTarget finds a dependency that is a hook which the Pods will never see succeed.
func helmHookTarget(in *input) (out []Finding) {
	if in.Metadata[0].Annotations[workload.HelmHook] != "" {
		return nil // Helm orders hooks by their weights.
	}
	for _, dep := range in.AllNeeds().After {
		target, answer := in.snap.Get(dep.Ref)
		if answer != snapshot.Found {
			continue
		}
		lists := func(key string, values ...string) bool { return listsAny(target.Raw.GetAnnotations()[key], values...) }
		f := Finding{Field: dep.Field, Subject: "target " + dep.Ref.String()}
		switch before := lists(workload.HelmHook, "pre-install", "pre-upgrade"); {
		case before && lists(workload.HelmHookDeletePolicy, "hook-succeeded"):
			f.Cause = " is a hook that Helm deletes before it sends this workload, so the Pods would wait for ever"
			f.WayOut = "remove the reference, since Helm itself waits for the hook"
		case !lists(workload.HelmHook, "pre-install") && lists(workload.HelmHook, "post-install", "post-upgrade"):
			f.Cause = " is a hook that Helm, with --wait, sends only once these Pods are ready, so each would wait for the other"
			f.WayOut = "make it an ordinary object of the chart"
		default:
			continue
		}
		f.Cause = dep.Ref.Object().String() + f.Cause
		out = append(out, f)
	}
	return out
}

// HookHint returns a note for a message about a missing target: the target may be a Helm hook, which only the chart can confirm.
// It returns "" unless the annotations show that Helm installed the waiting workload, and the target is a Job or a Pod.
func HookHint(annotations map[string]string, target ref.Ref) string {
	if annotations[workload.HelmRelease] == "" || target.Kind != ref.Job && target.Kind != ref.Pod {
		return ""
	}
	return " (if it is a Helm hook, make it an ordinary object: Helm deletes a pre-install hook before these Pods can see it, and " +
		"with --wait sends a post-install hook only after they are ready)"
}

// helmTeardown finds what a teardown needs of its Operation's own Helm release. Helm uninstalls the kinds that it knows
// first and custom kinds last, so those objects are gone before the teardown starts.
func helmTeardown(in *input) (out []Finding) {
	annotations := in.Metadata[0].Annotations
	release := workload.UninstalledWith(annotations)
	if release == "" || annotations[v1alpha1.AnnotationSkipTeardown] == "true" {
		return nil
	}
	for _, l := range in.layouts() {
		if !l.Teardown {
			continue
		}
		for r := range l.References(in.Ref.Namespace) {
			if r.Optional {
				continue
			}
			if object, answer := in.snap.Get(r.Ref); answer == snapshot.Found && workload.UninstalledWith(object.Raw.GetAnnotations()) == release {
				out = append(out, uninstalledFirst(r))
			}
		}
	}
	return out
}

func uninstalledFirst(r workload.Reference) Finding {
	keep := "it"
	if r.Use == workload.AsAccount {
		keep = "it, its Roles and its RoleBindings"
	}
	return Finding{
		Field: r.Field(), Subject: "teardown needs " + r.Ref.String(), Basis: []ref.Ref{r.Ref},
		Cause:  fmt.Sprintf("helm uninstall deletes %s before this Operation, so the teardown could not start", r.Ref),
		WayOut: fmt.Sprintf("annotate %s with %s: keep, or delete the Operation before you uninstall", keep, workload.HelmResourcePolicy),
	}
}
