package validate

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"sync"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	psapi "k8s.io/pod-security-admission/api"
	"k8s.io/pod-security-admission/policy"
	"k8s.io/utils/ptr"

	"github.com/sluice-gate/sluice/internal/rawjson"
	"github.com/sluice-gate/sluice/internal/ref"
	"github.com/sluice-gate/sluice/internal/snapshot"
	"github.com/sluice-gate/sluice/internal/text"
	"github.com/sluice-gate/sluice/internal/workload"
)

// podRefused finds why the API server would refuse a controller's Pods or claims. Like the API server, it stops at the first cause.
func podRefused(in *input, t *workload.Template) []Finding {
	if in.Role == workload.SinglePod {
		if in.admission || in.Stored {
			return nil
		}
		return podSecurity(in, t)
	}
	if found := nameTooLong(in, t); found != nil {
		return found
	}
	var out []Finding
	if t.DryRun != nil {
		for _, refusal := range t.DryRun.Refusals {
			out = append(out, refused(in, t, refusal)...)
		}
	} else if !in.admission {
		out = podSecurity(in, t)
	}
	if out == nil {
		return overQuota(in, t)
	}
	return out
}

// nameTooLong finds a StatefulSet whose name leaves no room for the hash in its Pods' revision label.
func nameTooLong(in *input, t *workload.Template) []Finding {
	excess := len(t.Maker.Labels[appsv1.StatefulSetRevisionLabel]) - validation.LabelValueMaxLength
	if excess <= 0 || in.Role == workload.Managed { // The rule invalid limits the names of a PoolSet.
		return nil
	}
	// One hash in four is shorter than ten characters, and one in fifty shorter than nine.
	level, which := Error, "every Pod"
	if excess <= 2 {
		level, which = Warning, "the Pods of most revisions"
	}
	return []Finding{{
		Level: level, Field: "metadata.name", Subject: "name",
		Message: fmt.Sprintf("a name of %d characters makes the label %s too long, so the API server will refuse %s; use at most %d",
			len(in.Ref.Name), appsv1.StatefulSetRevisionLabel, which, len(in.Ref.Name)-excess),
	}}
}

// refused turns the answer to a dry run into findings.
func refused(in *input, t *workload.Template, r workload.Refusal) (out []Finding) {
	what, root := "the Pods", strings.TrimSuffix(t.Field, ".spec")
	if r.Claim != nil {
		what, root = "the claims", r.Claim.Field
	}
	for _, cause := range ptr.Deref(r.Details, metav1.StatusDetails{}).Causes {
		if r.Reason != metav1.StatusReasonInvalid || cause.Field == "" {
			continue
		}
		if t.Maker.Partial && cause.Type == metav1.CauseTypeFieldValueRequired {
			return nil
		}
		f := Finding{
			Level: Absent, Field: writtenField(t, r, root, cause.Field),
			Subject: t.Scope + what + " " + workload.WithoutIndexes(cause.Field) + " " + cause.Message,
			Message: fmt.Sprintf("the API server will refuse %s: %s; ", what, text.Cut(cause.Message, 400)),
		}
		switch {
		case workload.InvalidInItself(r.Draft, cause):
			f.Level, f.Message = Error, f.Message+"correct it"
		case strings.Contains(cause.Field, ".resources"):
			f.Message += "a LimitRange of the namespace may have given it that limit, so set your own"
		default:
			f.Message += "the template does not have this, so look at what the cluster's webhooks add to it"
		}
		out = append(out, f)
	}
	if out != nil || namesAbsent(in, t, r) {
		return out
	}
	// The API server marks a refusal by a quota in no other way.
	if strings.Contains(r.Message, "exceeded quota: ") && r.Claim == nil &&
		(t.Later || t.Replicas == 0 || in.old != nil || in.wantsNoNode(t)) {
		return nil // Old Pods may make room, which overQuota and rolloutStuck work out.
	}
	reason := strings.TrimPrefix(r.Message, fmt.Sprintf("%s %q is forbidden: ", ptr.Deref(r.Details, metav1.StatusDetails{}).Kind,
		rawjson.At[string](r.Draft, "metadata", "name")))
	return []Finding{{
		Level: Absent, Field: root, Subject: t.Scope + what + " " + root,
		Message: fmt.Sprintf("the API server will refuse %s: %s; change the template to comply, or have that quota or policy changed",
			what, text.Cut(strings.TrimSpace(reason), 900)),
	}}
}

// writtenField leads from a field of a draft back to the user's. What the controller adds to a Pod has another there.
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
	pod := t.Written()
	result := policy.AggregateCheckResults(checks.EvaluatePod(levels.Enforce, &pod.ObjectMeta, &pod.Spec))
	if result.Allowed {
		return nil
	}
	return []Finding{{
		Level: Absent, Field: t.Field, Subject: t.Scope + "pod security",
		Message: fmt.Sprintf("the API server will refuse the Pods, which violate PodSecurity %q: %s; change the template to comply, "+
			"or relax the namespace's label %s", levels.Enforce.String(), text.Cut(result.ForbiddenDetail(), 900), psapi.EnforceLevelLabel),
	}}
}
