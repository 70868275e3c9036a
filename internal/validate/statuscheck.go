package validate

import (
	"github.com/sluice-gate/sluice/api/v1alpha1"
	"github.com/sluice-gate/sluice/internal/workload"
)

// statusCheckRules finds a url that the reconciler would refuse to probe.
func statusCheckRules(in *input) (out []Finding) {
	if in.checkHosts == nil {
		return nil
	}
	judge := func(field string, spec *v1alpha1.StatusCheckSpec) {
		if refusal := workload.RefuseHost(spec.HTTP.URL, *in.checkHosts); refusal != "" {
			out = append(out, invalidAt(field+".http.url", refusal, refusal))
		}
	}
	if check, ok := in.Object.(*v1alpha1.StatusCheck); ok {
		judge("spec", &check.Spec)
	}
	return out
}
