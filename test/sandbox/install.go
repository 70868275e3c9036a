package sandbox

import (
	"cmp"
	"context"
	"encoding/base64"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/filesys"
	"sigs.k8s.io/yaml"
)

// Render returns the objects of config/default with the named components.
func Render(components ...string) ([]*unstructured.Unstructured, error) {
	return RenderBase("default", components...)
}

// RenderBase is Render for another folder of config/.
func RenderBase(base string, components ...string) ([]*unstructured.Unstructured, error) {
	overlay := types.Kustomization{Resources: []string{path.Join("config", base)}}
	// Kustomize takes the order from the outermost kustomization alone.
	var own types.Kustomization
	text, err := os.ReadFile(Path("config", base, "kustomization.yaml"))
	if err = cmp.Or(err, yaml.Unmarshal(text, &own)); err != nil {
		return nil, err
	}
	overlay.SortOptions = own.SortOptions
	for _, name := range components {
		overlay.Components = append(overlay.Components, path.Join("config/components", name))
	}
	return render(overlay)
}

func renderCRDs() ([]*apiextensionsv1.CustomResourceDefinition, error) {
	objects, err := render(types.Kustomization{Resources: []string{"config/crd"}})
	if err != nil {
		return nil, err
	}
	crds := make([]*apiextensionsv1.CustomResourceDefinition, len(objects))
	for i, object := range objects {
		if err := runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &crds[i]); err != nil {
			return nil, fmt.Errorf("read CRD %s: %w", object.GetName(), err)
		}
	}
	return crds, nil
}

// render builds overlay beside a copy of config/, since kustomize follows only relative paths.
func render(overlay types.Kustomization) ([]*unstructured.Unstructured, error) {
	dir, err := os.MkdirTemp("", "sluice-render-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	if err := os.CopyFS(filepath.Join(dir, "config"), os.DirFS(Path("config"))); err != nil {
		return nil, err
	}
	text, err := yaml.Marshal(overlay)
	if err != nil {
		return nil, err
	}
	if err := os.WriteFile(filepath.Join(dir, "kustomization.yaml"), text, 0o600); err != nil {
		return nil, err
	}

	options := krusty.MakeDefaultOptions()
	options.Reorder = krusty.ReorderOptionUnspecified // as kubectl has it
	built, err := krusty.MakeKustomizer(options).Run(filesys.MakeFsOnDisk(), dir)
	if err != nil {
		return nil, fmt.Errorf("render %v: %w", slices.Concat(overlay.Resources, overlay.Components), err)
	}
	var objects []*unstructured.Unstructured
	for _, resource := range built.Resources() {
		text, err := resource.MarshalJSON()
		if err != nil {
			return nil, err
		}
		object := &unstructured.Unstructured{}
		if err := object.UnmarshalJSON(text); err != nil {
			return nil, err
		}
		objects = append(objects, object)
	}
	return objects, nil
}

// install creates all of config/default that the API server has a kind for, which leaves out cert-manager's objects.
func (s *Sandbox) install(ctx context.Context, o Options) error {
	base := "default"
	if o.Gate {
		base = "gate"
	}
	objects, err := RenderBase(base, o.Components...)
	if err != nil {
		return err
	}
	for _, object := range objects {
		switch group := object.GroupVersionKind().Group; {
		case !Scheme.IsGroupRegistered(group):
			continue
		case group == "admissionregistration.k8s.io":
			s.redirect(object)
		}
		if err := s.Client.Create(ctx, object, client.FieldValidation(metav1.FieldValidationStrict)); err != nil {
			return fmt.Errorf("create %s %s: %w", object.GetKind(), object.GetName(), err)
		}
	}
	return s.AggregateRoles(ctx)
}

// redirect points a webhook configuration at WebhookAddress in place of the Service, and injects the CA.
func (s *Sandbox) redirect(configuration *unstructured.Unstructured) {
	webhooks, _ := configuration.Object["webhooks"].([]any)
	for _, item := range webhooks {
		webhook := item.(map[string]any)
		path, _, _ := unstructured.NestedString(webhook, "clientConfig", "service", "path")
		webhook["clientConfig"] = map[string]any{
			"url":      "https://" + s.WebhookAddress + path,
			"caBundle": base64.StdEncoding.EncodeToString(s.CABundle()),
		}
	}
}

// AggregateRoles fills every aggregated ClusterRole, as the controller manager would. Call it after
// changing a ClusterRole that one of them selects.
func (s *Sandbox) AggregateRoles(ctx context.Context) error {
	s.aggregating.Lock()
	defer s.aggregating.Unlock()
	var roles rbacv1.ClusterRoleList
	if err := s.Client.List(ctx, &roles); err != nil {
		return err
	}
	// One aggregated role may select another, as admin selects edit.
	for settled := false; !settled; {
		settled = true
		for i := range roles.Items {
			role := &roles.Items[i]
			if role.AggregationRule == nil {
				continue
			}
			rules, err := selectedRules(role.AggregationRule, roles.Items)
			if err != nil {
				return err
			}
			if equality.Semantic.DeepEqual(rules, role.Rules) {
				continue
			}
			settled, role.Rules = false, rules
			if err := s.Client.Update(ctx, role); err != nil {
				return fmt.Errorf("aggregate ClusterRole %s: %w", role.Name, err)
			}
		}
	}
	return nil
}

func selectedRules(aggregation *rbacv1.AggregationRule, roles []rbacv1.ClusterRole) ([]rbacv1.PolicyRule, error) {
	var rules []rbacv1.PolicyRule
	for _, terms := range aggregation.ClusterRoleSelectors {
		selector, err := metav1.LabelSelectorAsSelector(&terms)
		if err != nil {
			return nil, err
		}
		for _, role := range roles {
			if selector.Matches(labels.Set(role.Labels)) {
				rules = append(rules, role.Rules...)
			}
		}
	}
	return rules, nil
}
