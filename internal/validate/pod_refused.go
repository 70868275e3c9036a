package validate

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	psapi "k8s.io/pod-security-admission/api"
	"k8s.io/pod-security-admission/policy"
	"k8s.io/utils/ptr"

	"github.com/sluice-gate/sluice/api/v1alpha1"
	"github.com/sluice-gate/sluice/internal/ref"
	"github.com/sluice-gate/sluice/internal/snapshot"
	"github.com/sluice-gate/sluice/internal/text"
	"github.com/sluice-gate/sluice/internal/workload"
)

// podsRefused finds why the API server would refuse a controller's Pods or claims. Like the API server, it stops at the first cause.
func podsRefused(in *input) []Finding {
	if in.Role == workload.SinglePod {
		if !in.asWritten() {
			return nil
		}
		return in.each(in.Templates, podSecurity)
	}
	if found := in.each(in.AllTemplates(), podRefused); found != nil {
		return found
	}
	return append(overQuota(in), claimOverQuota(in)...)
}

// podRefused finds why the API server would refuse even one Pod of a template.
func podRefused(in *input, t *workload.Template) (out []Finding) {
	if found := nameTooLong(in, t); found != nil {
		return found
	}
	if in.Origin == Stored {
		if r := in.failedCreate(t); r != nil {
			return refused(in, t, *r)
		}
	}
	if t.DryRun != nil {
		for _, refusal := range t.DryRun.Refusals {
			out = append(out, refused(in, t, refusal)...)
		}
		if in.Origin == Proposed && len(t.DryRun.Refusals) == 0 {
			return amountUnset(in, t) // The dry run has not met the quotas of the change.
		}
		return out
	}
	if in.Origin == Admission || t == in.Borrowed {
		return nil
	}
	if found := podSecurity(in, t); found != nil {
		return found
	}
	return amountUnset(in, t)
}

// nameTooLong finds a StatefulSet whose name leaves no room for the hash in its Pods' revision label.
func nameTooLong(in *input, t *workload.Template) []Finding {
	excess := len(t.Maker.Labels[appsv1.StatefulSetRevisionLabel]) - validation.LabelValueMaxLength
	if excess <= 0 || in.Role == workload.Managed { // The rule invalid limits the names of a PoolSet.
		return nil
	}
	// One hash in four is shorter than ten characters, and one in fifty shorter than nine.
	severity, which := Error, "every Pod"
	if excess <= 2 {
		severity, which = Warning, "the Pods of most revisions"
	}
	return []Finding{{
		Severity: severity, Field: "metadata.name", Subject: "name",
		Cause: fmt.Sprintf("a name of %d characters makes the label %s too long, so the API server will refuse %s", len(in.Ref.Name),
			appsv1.StatefulSetRevisionLabel, which),
		WayOut: fmt.Sprintf("use at most %d characters", len(in.Ref.Name)-excess),
	}}
}

// refused turns the answer to a dry run into findings.
func refused(in *input, t *workload.Template, r workload.Refusal) (out []Finding) {
	what, root := "the Pods", strings.TrimSuffix(t.Field, ".spec")
	if r.Claim != nil {
		what, root = "the claims", r.Claim.Field
	}
	causes := slices.DeleteFunc(slices.Clone(ptr.Deref(r.Details, metav1.StatusDetails{}).Causes), func(cause metav1.StatusCause) bool {
		return r.Status.Reason != metav1.StatusReasonInvalid || cause.Field == ""
	})
	for _, cause := range causes {
		// A controller that Sluice does not know may fill in what is missing.
		if !t.Maker.Partial || cause.Type != metav1.CauseTypeFieldValueRequired {
			out = append(out, invalidDraft(t, r, what, root, cause))
		}
	}
	if len(causes) > 0 || namesAbsent(in, t, r) || strings.Contains(r.Message, workload.StandInImage) ||
		r.ExceededQuota() != "" && r.Claim == nil && in.roomMayCome(t) {
		return out
	}
	f := in.refusedByPolicy(r, what)
	f.Field, f.Subject = root, t.Scope+what+" "+root
	if t.Maker.Partial && r.Draft != nil {
		f.Severity, f.NeverDenies = Warning, true
	}
	return []Finding{f}
}

// roomMayCome reports whether a quota that is full now may have room by the time the Pods are created.
// The checks overQuota and rolloutStuck handle those cases.
func (in *input) roomMayCome(t *workload.Template) bool {
	if in.Origin == Stored {
		return false
	}
	if t.StartsLater || t.Replicas == 0 || in.wantsNoNode(t) || in.exists() && finished(in.snap, in.Ref) {
		return true
	}
	// A full quota is no fault yet if the workload has all its replicas, or if this update replaces old Pods and so frees their share.
	pods, complete := in.ownPods(t)
	return !complete || len(pods) >= int(t.Replicas) || len(pods) > 0 && !t.SameAs(in.old.Counterpart(t))
}

// invalidDraft returns the finding for one field that the API server calls invalid. It denies only if the user wrote the fault.
func invalidDraft(t *workload.Template, r workload.Refusal, what, root string, cause metav1.StatusCause) Finding {
	f := Finding{
		Severity: Warning, NeverDenies: true, Subject: t.Scope + what + " " + workload.WithoutIndexes(cause.Field) + " " + cause.Message,
		Cause: fmt.Sprintf("the API server will refuse %s: %s", what, text.Cut(cause.Message, 400)), WayOut: "correct it",
	}
	own := workload.InvalidField(r.Draft, cause)
	if own == "" {
		wayOut := "if you did not write this, look at what the cluster's webhooks add to Pods"
		if strings.Contains(cause.Field, ".resources") {
			wayOut = "set your own limit, since a LimitRange or a webhook may have set this one"
		}
		f.Field = root + "." + workload.FirstList(cause.Field)
		f.Cause = fmt.Sprintf("the API server will refuse %s: %s: %s", what, text.Safe(cause.Field), text.Cut(cause.Message, 400))
		f.WayOut = wayOut
		return f
	}
	f.Field = writtenField(t, r, root, own)
	if !t.Maker.Partial && !hasBlankImage(t, f.Field) {
		f.Severity, f.NeverDenies = Error, false
	}
	return f
}

// hasBlankImage reports whether a field is the image of a container that has none yet. Kubernetes lets a template have a blank
// image on purpose, for a controller to fill in.
func hasBlankImage(t *workload.Template, field string) bool {
	for c := range t.AllContainers() {
		if field == c.Path()+".image" {
			return strings.TrimSpace(c.Image) == ""
		}
	}
	return false
}

// refusedByPolicy returns the finding for a refusal by a quota, a LimitRange, Pod Security, a policy or a webhook.
func (in *input) refusedByPolicy(r workload.Refusal, what string) Finding {
	f := Finding{Severity: Recoverable}
	reason, wayOut := text.Cut(r.Reason(), 900), "change the template to comply, or have that quota or policy changed"
	switch {
	case r.FailedWebhook() != "":
		f.Severity, f.NeverDenies = Warning, true
		reason, wayOut = r.PublicReason(), "have that webhook started, or its configuration removed"
	case r.ExceededQuota()+r.QuotaWants() != "" && !in.mayName(ref.To(ref.ResourceQuota, in.Ref.Namespace, "")):
		reason = text.Cut(r.PublicReason(), 900)
	case r.NamesRequester:
		f.Severity, f.NeverDenies = Warning, true
		wayOut = "change the template to comply " +
			"(if the policy refuses only Sluice's account, have it exempt the label " + v1alpha1.LabelDraft + ")"
	}
	f.Cause, f.WayOut = fmt.Sprintf("the API server will refuse %s: %s", what, reason), wayOut
	return f
}

// writtenField maps a field of a dry-run object to the user's field. For example, a Pod's spec.subdomain maps to spec.serviceName.
func writtenField(t *workload.Template, r workload.Refusal, root, field string) string {
	if r.Claim != nil {
		return root + "." + field
	}
	if field == "spec.subdomain" && t.Maker.Subdomain != "" {
		return "spec.serviceName"
	}
	for i, volume := range r.Draft.Child("spec").Items("volumes") {
		for _, claim := range t.Claims {
			if volume["name"] == claim.Volume && strings.HasPrefix(field, workload.Index("spec.volumes", i)) {
				return claim.Field + ".metadata.name"
			}
		}
	}
	return root + "." + field
}

// namesAbsent reports whether a refusal is about an absent account or class. The rule reference-missing reports those.
func namesAbsent(in *input, t *workload.Template, r workload.Refusal) bool {
	absent := func(target ref.Ref, spelt string) bool {
		if target.Name == "" || !strings.Contains(r.Message, spelt) {
			return false
		}
		_, answer := in.snap.Get(target)
		if alwaysThere(target) && r.Draft != nil {
			in.snap.Fail(fmt.Errorf("the dry run of a Pod got no answer, since Kubernetes has not created %s yet", target))
		}
		return answer == snapshot.Absent || alwaysThere(target)
	}
	account := cmp.Or(t.ServiceAccountName, t.DeprecatedServiceAccount, "default")
	return absent(ref.To(ref.ServiceAccount, in.Ref.Namespace, account), in.Ref.Namespace+"/"+account) ||
		absent(ref.To(ref.PriorityClass, "", t.PriorityClassName), "name "+t.PriorityClassName) ||
		absent(ref.To(ref.RuntimeClass, "", t.RuntimeClassName), strconv.Quote(t.RuntimeClassName))
}

var securityChecks = sync.OnceValues(func() (policy.Evaluator, error) { return policy.NewEvaluator(policy.DefaultChecks(), nil) })

// podSecurity applies the level that the namespace enforces, where there is no API server to ask.
func podSecurity(in *input, t *workload.Template) []Finding {
	namespace, answer := in.snap.Get(ref.To(ref.Namespace, "", in.Ref.Namespace))
	if answer != snapshot.Found || namespace.Raw.GetLabels()[psapi.EnforceLevelLabel] == "" {
		return nil
	}
	defaults := psapi.Policy{Enforce: psapi.LevelVersion{Version: psapi.LatestVersion()}}
	levels, wrong := psapi.PolicyToEvaluate(namespace.Raw.GetLabels(), defaults)
	checks, err := securityChecks()
	if err != nil || len(wrong) > 0 {
		return nil
	}
	pod := t.Pod()
	result := policy.AggregateCheckResults(checks.EvaluatePod(levels.Enforce, &pod.ObjectMeta, &pod.Spec))
	if result.Allowed {
		return nil
	}
	return []Finding{{
		Severity: Recoverable, Field: t.Field, Subject: t.Scope + "pod security", Forecast: true, Basis: in.basisInChange(namespace.Ref),
		Cause: fmt.Sprintf("the API server will refuse the Pods, which violate PodSecurity %q: %s", levels.Enforce.String(),
			text.Cut(result.ForbiddenDetail(), 900)),
		WayOut: fmt.Sprintf("change the template to comply, or relax the namespace's label %s", psapi.EnforceLevelLabel),
	}}
}
