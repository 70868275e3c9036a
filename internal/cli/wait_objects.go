package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/sluice-gate/sluice/api/v1alpha1"
	"github.com/sluice-gate/sluice/internal/kinds"
	"github.com/sluice-gate/sluice/internal/lookup"
	"github.com/sluice-gate/sluice/internal/rawjson"
	"github.com/sluice-gate/sluice/internal/ready"
	"github.com/sluice-gate/sluice/internal/ref"
	"github.com/sluice-gate/sluice/internal/snapshot"
	"github.com/sluice-gate/sluice/internal/text"
	"github.com/sluice-gate/sluice/internal/workload"
)

// wantedObject is one that wait was given. Its namespace is "" if it has that of the context.
type wantedObject struct {
	ref.Ref
	// ifAny is true for a manifest that is waited for only if it exists, as a hook that Helm may have deleted or not run.
	// ifConditioned is true for one of a kind that Sluice does not know, which is waited for only if it has a Ready condition.
	ifAny, ifConditioned bool
}

// readWanted returns the objects that the arguments or the files name. It returns none for a selector alone.
func (a *app) readWanted(o *waitOptions, args []string) (wanted []wantedObject, _ error) {
	selector, err := labels.Parse(o.selector)
	switch {
	case err != nil:
		return nil, fmt.Errorf("--selector: %w", err)
	case o.hasFiles():
		if err := o.addArguments(args); err != nil {
			return nil, err
		}
		return a.wantedOfFiles(o, selector)
	case (len(args) == 0) == selector.Empty():
		return nil, errors.New("wait takes either objects, as in deployment/web, or -f, -k or -l")
	case len(args) > 0 && o.allNamespaces:
		return nil, errors.New("--all-namespaces is for --selector")
	}
	if len(args) > 1 && !strings.Contains(args[0], "/") { // KIND NAME..., as kubectl has it
		kind, names := args[0], args[1:]
		args = nil
		for _, name := range names {
			args = append(args, kind+"/"+name)
		}
	}
	for _, arg := range args {
		r, err := a.parseExplained([]string{arg})
		if err != nil {
			return nil, err
		}
		wanted = append(wanted, wantedObject{Ref: r})
	}
	return wanted, nil
}

func (a *app) wantedOfFiles(o *waitOptions, selector labels.Selector) (wanted []wantedObject, failures error) {
	set := a.readManifests(&o.source)
	for _, err := range set.Errors {
		failures = errors.Join(failures, err)
	}
	for _, object := range set.Objects {
		var header struct {
			Metadata struct {
				Labels      rawjson.Tolerant[map[string]string] `json:"labels"`
				Annotations rawjson.Tolerant[map[string]any]    `json:"annotations"`
			} `json:"metadata"`
		}
		_ = rawjson.Unmarshal(object.JSON, &header) // The manifest has been read as JSON already, and these fields are tolerant.
		k, annotations := kinds.Of(ref.KindOf(object.Kind)), header.Metadata.Annotations.Or(nil)
		custom := k.GVK.Empty() && strings.Contains(object.Kind.Group, ".") && !strings.HasSuffix(object.Kind.Group, ".k8s.io")
		switch {
		case !k.Judged() && !custom && k.ID != ref.Certificate && k.ID != ref.ExternalSecret,
			!selector.Matches(labels.Set(header.Metadata.Labels.Or(nil))):
		case object.Name == "":
			a.note("Warning: %s: a %s with no name is not waited for; use -l", object.File, object.Kind.Kind)
		default:
			wanted = append(wanted, wantedObject{
				Ref:   ref.To(ref.KindOf(object.Kind), object.Namespace, object.Name),
				ifAny: annotations[workload.HelmHook] != nil || annotations["argocd.argoproj.io/hook"] != nil, ifConditioned: custom,
			})
		}
	}
	if failures == nil && !selector.Empty() && len(wanted) == 0 {
		failures = fmt.Errorf("no object of the files that can be waited for has the labels %s", text.Quote(o.selector))
	}
	return wanted, failures
}

// resolveWanted returns the objects to wait for, and starts the watches without which the wait would have to poll.
func (a *app) resolveWanted(
	ctx context.Context, c *cluster, o *waitOptions, wanted []wantedObject, watches *lookup.Watches,
) (objects []ref.Ref, err error) {
	if !o.hasFiles() && o.selector != "" {
		if wanted, err = c.selected(ctx, o); err != nil {
			return nil, err
		}
	}
	s := watches.Snapshot(o.secrets)
	var passedOver []string
	for _, w := range wanted {
		r := w.Ref
		r.Namespace = cmp.Or(r.Namespace, c.namespace)
		needed := []ref.Kind{r.Kind}
		if k := kinds.Of(r.Kind); k.TakesAnnotations() || k.Role == workload.Managed {
			needed = append(needed, ref.Pod)
		} else if r.Kind == ref.Service {
			needed = append(needed, ref.EndpointSlice)
		}
		for _, kind := range needed {
			if err := watches.Follow(kind, r.Namespace); err != nil && !w.ifConditioned {
				return nil, fmt.Errorf("watch the %s objects of namespace %s: %w", kind, r.Namespace, err)
			}
		}
		object, answer := s.Get(r)
		if w.ifConditioned && !hasReadyCondition(object) {
			passedOver = append(passedOver, r.String())
		} else if answer != snapshot.Absent || !w.ifAny {
			if err := mustExist(s, r); err != nil {
				return nil, err
			}
			if r = snapshot.Identify(s, r); !slices.Contains(objects, r) {
				objects = append(objects, r)
			}
		}
	}
	if len(passedOver) > 0 {
		a.note("Not waited for, for lack of a Ready condition that you may read: %s.", text.List(passedOver, 5))
	}
	return objects, nil
}

func hasReadyCondition(object *snapshot.Object) bool {
	if object == nil {
		return false
	}
	u, ok := object.Raw.(*unstructured.Unstructured)
	return ok && ready.HasReadyCondition(u)
}

// selected lists the objects of the judged kinds that have the selector's labels, without those that a controller has made.
func (c *cluster) selected(ctx context.Context, o *waitOptions) (wanted []wantedObject, _ error) {
	pages, where := lookup.Pages{REST: c.api.REST, Mapper: c.api.Mapper, Size: o.chunkSize}, "any namespace"
	if !o.allNamespaces {
		pages.Namespace, where = c.namespace, "namespace "+c.namespace
	}
	var made []wantedObject
	for _, k := range kinds.Known() {
		if !k.Judged() {
			continue
		}
		err := pages.Each(ctx, k.GVK, metav1.ListOptions{LabelSelector: o.selector}, func(raw []byte) {
			object, err := kinds.DecodeTrimmed(k.ID, raw)
			if err != nil || object.GetDeletionTimestamp() != nil {
				return
			}
			r := ref.To(k.ID, object.GetNamespace(), object.GetName())
			if pod, ok := object.(*corev1.Pod); ok && kinds.ControllerCreated(k.ID, object) {
				made = append(made, wantedObject{Ref: kinds.WorkloadOf(pod), ifAny: true})
			} else if !kinds.ControllerCreated(k.ID, object) {
				wanted = append(wanted, wantedObject{Ref: r, ifAny: true})
			}
		})
		// The role view has no right to a custom kind, unless that kind's own install gives it one.
		if err != nil && !lookup.NotServed(err) && (!apierrors.IsForbidden(err) || k.ID.BuiltIn() && k.ID.Group != v1alpha1.Group) {
			return nil, fmt.Errorf("list %s: %w", k.ID, err)
		}
	}
	// Many workloads have their labels only on their Pods. The Jobs of a CronJob are no part of an apply.
	made = slices.DeleteFunc(made, func(w wantedObject) bool { return kinds.Of(w.Kind).Role != workload.LongRunning })
	if wanted = append(wanted, made...); len(wanted) == 0 {
		return nil, fmt.Errorf("no workload, Service, route, autoscaler or claim in %s has the labels %s", where, text.Quote(o.selector))
	}
	return wanted, nil
}
