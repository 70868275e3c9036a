package workload

import (
	"fmt"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/sluice-gate/sluice/internal/ref"
)

// lenient accepts what the API server accepts, and skips the checks that would cost a review the most time.
var lenient = json.JoinOptions(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))

// Unmarshal decodes JSON in one pass. As in the API server, names are case-sensitive and unknown ones are ignored.
func Unmarshal(raw []byte, into any) error {
	return json.Unmarshal(raw, into, lenient)
}

// IsPlain reports whether the kind is one of the six built-in workload kinds.
func IsPlain(kind ref.Kind) bool {
	return kind.IsService() || kind == ref.Pod || kind == ref.Job || kind == ref.CronJob
}

type objectMeta struct {
	Name              string                  `json:"name"`
	UID               types.UID               `json:"uid"`
	ResourceVersion   string                  `json:"resourceVersion"`
	Labels            map[string]string       `json:"labels"`
	Annotations       map[string]string       `json:"annotations"`
	OwnerReferences   []metav1.OwnerReference `json:"ownerReferences"`
	DeletionTimestamp *metav1.Time            `json:"deletionTimestamp"`
}

type templateMeta struct {
	Labels      map[string]string `json:"labels"`
	Annotations map[string]string `json:"annotations"`
}

// PodTemplate is the part of a pod template that Sluice reads.
type PodTemplate struct {
	Metadata *templateMeta `json:"metadata"`
	Spec     Pod           `json:"spec"`
}

// JobTemplate is the part of a job template that Sluice reads.
type JobTemplate struct {
	Metadata *templateMeta `json:"metadata"`
	Spec     struct {
		ActiveDeadlineSeconds *int64      `json:"activeDeadlineSeconds"`
		Template              PodTemplate `json:"template"`
	} `json:"spec"`
}

type strategy struct {
	Type          string `json:"type"`
	RollingUpdate struct {
		MaxSurge       *intstr.IntOrString `json:"maxSurge"`
		MaxUnavailable *intstr.IntOrString `json:"maxUnavailable"`
	} `json:"rollingUpdate"`
}

// ownerSpec is the union of the specs of the five kinds that make Pods.
type ownerSpec struct {
	Template              PodTemplate           `json:"template"`
	JobTemplate           *JobTemplate          `json:"jobTemplate"`
	Selector              *metav1.LabelSelector `json:"selector"`
	Strategy              strategy              `json:"strategy"`
	UpdateStrategy        strategy              `json:"updateStrategy"`
	ActiveDeadlineSeconds *int64                `json:"activeDeadlineSeconds"`
	ConcurrencyPolicy     string                `json:"concurrencyPolicy"`
	VolumeClaimTemplates  []struct {
		Metadata objectMeta `json:"metadata"`
	} `json:"volumeClaimTemplates"`
}

// Decode returns the view of a plain workload's JSON.
func Decode(kind ref.Kind, namespace string, raw []byte) (*Workload, error) {
	var w *Workload
	var err error
	if kind == ref.Pod {
		w, err = decode(kind, namespace, raw, (*Workload).addOwnSpec)
	} else {
		w, err = decode(kind, namespace, raw, (*Workload).addOwnerSpec)
	}
	if err != nil {
		return nil, fmt.Errorf("decode %s: %w", kind, err)
	}
	w.Needs, w.Faults = ParseNeeds(namespace, w.Levels...)
	for _, pod := range w.Pods {
		pod.Needs, pod.LongRunning = w.Needs, kind.IsService()
	}
	return w, nil
}

func decode[Spec any](kind ref.Kind, namespace string, raw []byte, add func(*Workload, *Spec)) (*Workload, error) {
	var object struct {
		Metadata objectMeta `json:"metadata"`
		Spec     Spec       `json:"spec"`
	}
	if err := Unmarshal(raw, &object); err != nil {
		return nil, err
	}
	m := &object.Metadata
	w := New(kind, &metav1.ObjectMeta{
		Namespace: namespace, Name: m.Name, UID: m.UID, ResourceVersion: m.ResourceVersion,
		Annotations: m.Annotations, OwnerReferences: m.OwnerReferences, DeletionTimestamp: m.DeletionTimestamp,
	})
	add(w, &object.Spec)
	if kind == ref.Pod {
		w.Pods[0].Labels = m.Labels
	}
	return w, nil
}

func (w *Workload) addOwnSpec(pod *Pod) {
	pod.Field = "spec"
	w.Pods = []*Pod{pod}
}

func (w *Workload) addOwnerSpec(spec *ownerSpec) {
	if w.Ref.Kind == ref.CronJob {
		if spec.JobTemplate != nil {
			w.AddJobTemplate("spec.jobTemplate", spec.JobTemplate)
		}
	} else {
		pod := w.AddPodTemplate("spec.template", &spec.Template)
		for _, claim := range spec.VolumeClaimTemplates {
			pod.ClaimTemplates = append(pod.ClaimTemplates, claim.Metadata.Name)
		}
	}
	w.Selector = spec.Selector
	for _, pod := range w.Pods {
		pod.Timing = timing(w.Ref.Kind, spec)
	}
}

// AddPodTemplate adds the metadata and the pod spec of the template at field.
func (w *Workload) AddPodTemplate(field string, t *PodTemplate) *Pod {
	w.addLevel(field, t.Metadata)
	t.Spec.Field = field + ".spec"
	if t.Metadata != nil {
		t.Spec.Labels = t.Metadata.Labels
	}
	w.Pods = append(w.Pods, &t.Spec)
	return &t.Spec
}

// AddJobTemplate adds the metadata of the job template at field, and its pod template.
func (w *Workload) AddJobTemplate(field string, t *JobTemplate) *Pod {
	w.addLevel(field, t.Metadata)
	return w.AddPodTemplate(field+".spec.template", &t.Spec.Template)
}

func (w *Workload) addLevel(field string, meta *templateMeta) {
	level := Level{Field: field + ".metadata", Absent: meta == nil}
	if meta != nil {
		level.Annotations = meta.Annotations
	}
	w.Levels = append(w.Levels, level)
}
