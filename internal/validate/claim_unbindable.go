package validate

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"

	"github.com/sluice-gate/sluice/internal/ref"
	"github.com/sluice-gate/sluice/internal/scheduling"
	"github.com/sluice-gate/sluice/internal/snapshot"
	"github.com/sluice-gate/sluice/internal/text"
	"github.com/sluice-gate/sluice/internal/workload"
)

// unbound is a claim, or the claims of a template, that have no volume yet.
type unbound struct {
	*corev1.PersistentVolumeClaim
	names []string
	// field is the path where the claim is declared or mounted, and classField the path of its class. what names it in a message.
	field, classField, what string
	// basis refers to the claim, unless the claim is itself the object being judged.
	basis []ref.Ref
}

// unboundClaims returns the judged object if it is an unbound claim, and otherwise the unbound claims that its Pods will need.
func (in *input) unboundClaims() (all []unbound) {
	if claim, ok := in.Object.(*corev1.PersistentVolumeClaim); ok {
		if in.exists() && claim.Spec.VolumeName != "" && claim.Annotations[bindCompleted] != "" {
			return nil
		}
		return []unbound{{claim, []string{claim.Name}, "spec", "spec.storageClassName", "this claim", nil}}
	}
	for _, t := range in.Templates {
		if t.Replicas == 0 && t.JSON != nil {
			continue
		}
		for _, c := range in.mountedClaims(t) {
			if r := ref.To(ref.Claim, c.Namespace, c.Name); c.Status.Phase != corev1.ClaimBound && !in.comesWithChange(r) {
				all = append(all, unbound{c.PersistentVolumeClaim, []string{c.Name}, c.field, c.field, r.String(), []ref.Ref{r}})
			}
		}
		for _, c := range t.AllClaims() {
			bound := func(claim *corev1.PersistentVolumeClaim) bool { return claim.Spec.VolumeName != "" }
			names := claimNames(in.snap, in.Ref.Namespace, t, &c, bound)
			// The Pods that run keep their ephemeral claims, until a new template replaces them.
			if c.Ephemeral && in.exists() && (in.old == nil || t.SameAs(in.old.Counterpart(t))) {
				names = names[min(in.boundEphemeral(c.Volume), len(names)):]
			}
			if c.Template.Namespace = in.Ref.Namespace; len(names) > 0 {
				all = append(all, unbound{&c.Template, names, c.Field, c.Field + ".spec.storageClassName", "the claims of " + text.Safe(c.Volume), nil})
			}
		}
	}
	return all
}

// boundEphemeral counts the bound claims whose names suggest that they belong to this ephemeral volume of the workload's Pods.
func (in *input) boundEphemeral(volume string) (count int) {
	claims, _ := snapshot.AllOf[*corev1.PersistentVolumeClaim](in.snap, ref.Claim, in.Ref.Namespace)
	for _, claim := range claims {
		if claim.Spec.VolumeName != "" && snapshot.MayBeMadeFor(claim.Name, in.Ref) && strings.HasSuffix(claim.Name, "-"+volume) {
			count++
		}
	}
	return count
}

// bindCompleted is the annotation with which Kubernetes marks a claim that it has bound.
const bindCompleted = "pv.kubernetes.io/bind-completed"

// ClaimsToMake returns the names of those claims of a template that do not exist yet.
func ClaimsToMake(s snapshot.Snapshot, namespace string, t *workload.Template, c *workload.ClaimTemplate) []string {
	return claimNames(s, namespace, t, c, func(*corev1.PersistentVolumeClaim) bool { return true })
}

// claimNames returns the names of a claim template's claims. It leaves out each existing claim for which done returns true.
func claimNames(
	s snapshot.Snapshot, namespace string, t *workload.Template, c *workload.ClaimTemplate, done func(*corev1.PersistentVolumeClaim) bool,
) (names []string) {
	const mostReplicas = 1000
	claims, known := snapshot.AllOf[*corev1.PersistentVolumeClaim](s, ref.Claim, namespace)
	if !known {
		return nil
	}
	skip := map[string]bool{}
	for _, claim := range claims {
		if strings.HasPrefix(claim.Name, c.Prefix) {
			skip[claim.Name] = done(claim)
		}
	}
	count := min(t.Replicas, mostReplicas)
	if c.Shared {
		count = min(count, 1)
	}
	for i := range count {
		if !skip[c.Name(i)] {
			names = append(names, c.Name(i))
		}
	}
	return names
}

// storage is a Basis that means all StorageClasses and PersistentVolumes. The same apply may just have created one.
var storage = []ref.Ref{{Kind: ref.StorageClass}, {Kind: ref.Volume}}

// binding is what will become of some unbound claims.
type binding struct {
	class       string
	classAbsent bool
	// bindable is how many of the claims will get a volume. It is all of them where Sluice cannot know.
	bindable int
}

func (in *input) binding(u unbound) binding {
	classes, known := snapshot.AllOf[*storagev1.StorageClass](in.snap, ref.StorageClass, "")
	b := binding{class: scheduling.ClassOf(u.PersistentVolumeClaim, classes), bindable: len(u.names)}
	if b.class != "" && u.Spec.VolumeName == "" {
		class, answer := snapshot.Typed[*storagev1.StorageClass](in.snap, ref.To(ref.StorageClass, "", b.class))
		if answer == snapshot.Unknown || class != nil && scheduling.Provisions(class) {
			return b
		}
		b.classAbsent = class == nil
	} else if !known && u.Spec.StorageClassName == nil {
		return b
	}
	// Even if the StorageClass does not exist, a claim can bind to a volume with the same storageClassName.
	if volumes, known := snapshot.AllOf[*corev1.PersistentVolume](in.snap, ref.Volume, ""); known || b.classAbsent {
		b.bindable = scheduling.Bindable(u.PersistentVolumeClaim, b.class, u.names, volumes)
	}
	return b
}

// storageClassMissing finds a claim whose StorageClass does not exist, and for which no volume is waiting either.
func storageClassMissing(in *input) (out []Finding) {
	for _, u := range in.unboundClaims() {
		if b := in.binding(u); b.classAbsent && b.bindable == 0 {
			class := text.Safe(ref.To(ref.StorageClass, "", b.class).String())
			out = append(out, Finding{
				Severity: Recoverable, Field: u.classField, Subject: class, Basis: append(u.basis, storage...),
				Target: ref.To(ref.StorageClass, "", b.class),
				Cause:  fmt.Sprintf("%s does not exist, and no free volume matches %s", class, u.what), WayOut: in.wayToClass(b.class),
			})
		}
	}
	return out
}

// wayToClass returns the advice for a missing StorageClass. If volumes use that class name, the user probably binds statically.
func (in *input) wayToClass(class string) string {
	volumes, _ := snapshot.AllOf[*corev1.PersistentVolume](in.snap, ref.Volume, "")
	if slices.ContainsFunc(volumes, func(v *corev1.PersistentVolume) bool { return v.Spec.StorageClassName == class }) {
		return "create a volume of that class, since those that exist are taken or differ in size or access mode"
	}
	return "create the class, or name another"
}

// claimUnbindable finds a claim that no class will provision, and that no free volume matches.
func claimUnbindable(in *input) (out []Finding) {
	for _, u := range in.unboundClaims() {
		b := in.binding(u)
		if b.bindable == len(u.names) || b.classAbsent && b.bindable == 0 {
			continue
		}
		matches := "no free volume matches"
		if b.bindable > 0 {
			matches = fmt.Sprintf("the free volumes match only %d of %d", b.bindable, len(u.names))
		}
		var cause, wayOut string
		switch {
		case u.Spec.VolumeName != "":
			cause = in.whyNotItsVolume(u.Spec.VolumeName, u.basis == nil)
			wayOut = "create a volume that matches, or remove volumeName"
		case b.class != "":
			cause, wayOut = fmt.Sprintf("storageclass/%s creates no volumes, and %s", text.Safe(b.class), matches),
				"create a PersistentVolume of that class, size and access mode"
		case u.Spec.StorageClassName != nil:
			cause, wayOut = fmt.Sprintf("an empty storageClassName turns provisioning off, and %s", matches),
				"name a class, or create a PersistentVolume"
		default:
			cause, wayOut = fmt.Sprintf("the cluster has no default StorageClass, and %s", matches),
				"set storageClassName, or create a PersistentVolume"
		}
		out = append(out, Finding{
			Field: u.field, Subject: u.names[0], Basis: append(u.basis, storage...),
			Cause: u.what + " will stay Pending: " + cause, WayOut: wayOut,
		})
	}
	return out
}

// whyNotItsVolume says why a claim cannot have the volume that it names. Written is true if the reader wrote that name.
func (in *input) whyNotItsVolume(name string, written bool) string {
	const unsure = " is absent or taken, or differs in class, size or access mode"
	r := ref.To(ref.Volume, "", name)
	switch volume, _ := snapshot.Typed[*corev1.PersistentVolume](in.snap, r); {
	case !in.mayGet(r) && !written:
		return "its volume" + unsure
	case !in.mayGet(r):
		return text.Safe(r.String()) + unsure
	case volume == nil:
		return text.Safe(r.String()) + " does not exist"
	case volume.Spec.ClaimRef != nil && (volume.Spec.ClaimRef.UID != "" || volume.Spec.ClaimRef.Name != in.Ref.Name ||
		volume.Spec.ClaimRef.Namespace != in.Ref.Namespace):
		return r.String() + " is taken, as its claimRef shows"
	}
	return r.String() + " differs from it in class, size or access mode"
}
