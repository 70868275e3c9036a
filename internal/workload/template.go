package workload

import (
	"bytes"
	"errors"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	corev1 "k8s.io/api/core/v1"

	"github.com/sluice-gate/sluice/internal/rawjson"
	"github.com/sluice-gate/sluice/internal/ref"
)

// Template is one of an object's pod templates. A Pod's only Template is its own spec.
type Template struct {
	PodSpec
	// Field is the path of the pod spec, such as spec.template.spec.
	Field string
	// Scope names this template when the object has several, such as "pool fe ". Field is no use for that: it holds a
	// list index, which changes when an UPDATE reorders the list.
	Scope string
	// Role is that of the workload that runs these Pods: a pool's Pods are LongRunning, and an Operation's are Batch.
	Role Role
	// Teardown is true if the Pods run when their Operation is deleted.
	Teardown bool
	// Labels are those of the Pods.
	Labels map[string]string
	// ClaimTemplates are the names of claim templates, which replace volumes of the same name.
	ClaimTemplates []string
	// Needs is what these Pods are held for.
	Needs Needs
	// Timing has the settings with which holding these Pods can hurt.
	Timing Timing

	// JSON returns the whole pod template. It is nil where Sluice knows only parts of it, as for another operator's kind.
	JSON func() []byte
	// Replicas is how many Pods must run at once. It is 1 where that is not known, and for a Job, whose Pods can take turns.
	Replicas int32
	// PerNode is true for the Pods of a DaemonSet.
	PerNode bool
	// StartsLater is true if the Pods start at some future time, as a CronJob's do. Rules must not compare them with today's free quota or
	// nodes.
	StartsLater bool
	// ImageTrigger is true if OpenShift will fill in the images that the template leaves blank.
	ImageTrigger bool
	// Maker is what the controller adds to the template.
	Maker Maker
	// Rollout says how the Pods are replaced when the template changes.
	Rollout Rollout
	// Claims are those that the controller makes for these Pods.
	Claims []ClaimTemplate
	// From is the Deployment that the template comes from, if this is the workload's Borrowed template.
	From ref.Ref
	// Part has the labels that tell these Pods from those of the object's other templates.
	Part map[string]string
	// Paused is true if a change of the template makes no new revision for now.
	Paused bool
	// Unchanged is true if a file sets nothing new in this template. Its JSON may still differ from the stored one, which has defaults.
	Unchanged bool
	// LeftOut are fields of the pod spec that a draft omits, since they name objects which do not exist yet.
	LeftOut []string
	// Revision distinguishes this template's Pods from those of earlier templates. It is nil if there is no way to do so.
	Revision *Revision
	// Sample is an existing Pod that the controller created from this template. It is nil until UseSample is called.
	Sample *corev1.Pod
	// DryRun is the API server's answer to a dry run of one of these Pods. It is nil if there is none.
	DryRun *DryRun

	pod     *corev1.Pod
	decoded bool
	// mismatch is the error that has kept pod from being decoded.
	mismatch error
}

// Revision identifies the Pods of one revision, by a Pod label or by a ReplicaSet annotation. The zero value matches every Pod.
type Revision struct {
	Key, Value   string
	OnReplicaSet bool
}

// Rollout is how a workload replaces its Pods.
type Rollout struct {
	// Field is the path of the strategy.
	Field string
	// Keeps is how many old Pods stay until a new one is ready. For a DaemonSet, it is the number on each node.
	Keeps int32
	// WayOut tells the user how to change the strategy so that an old Pod stops before a new one starts.
	WayOut string
	// Ordered is true if no Pod is replaced while another is not ready.
	Ordered bool
	// Partition is how many of a StatefulSet's Pods keep their revision, counted from FirstOrdinal.
	Partition, FirstOrdinal int32
}

// Timing has the path of each setting that makes a hold costly, or "" where the object does not have it.
type Timing struct {
	// Deadline is an activeDeadlineSeconds that runs while Pods are held.
	Deadline string
	// StopsAll is a strategy that stops old Pods before it starts any new one.
	StopsAll string
	// StopsOne is a rolling update that stops each Pod before it starts that Pod's replacement.
	StopsOne string
	// PilesUp is a concurrencyPolicy that lets held Jobs accumulate.
	PilesUp string
}

// templateMeta is the part of a template's metadata that Sluice reads.
type templateMeta struct {
	Labels      map[string]string `json:"labels"`
	Annotations map[string]string `json:"annotations"`
}

// PodTemplateSpec is the part of a pod template's JSON that Sluice reads.
type PodTemplateSpec struct {
	Metadata *templateMeta `json:"metadata"`
	Spec     PodSpec       `json:"spec"`
	raw      []byte
}

// UnmarshalJSONFrom keeps the JSON too, for the rules that need the whole template.
func (s *PodTemplateSpec) UnmarshalJSONFrom(d *jsontext.Decoder) error {
	type fields PodTemplateSpec
	raw, err := d.ReadValue()
	if err != nil {
		return err
	}
	s.raw = bytes.Clone(raw)
	err = rawjson.Unmarshal(raw, (*fields)(s))
	if mismatch := (*json.SemanticError)(nil); errors.As(err, &mismatch) {
		mismatch.JSONPointer = d.StackPointer() + mismatch.JSONPointer
	}
	return err
}

// JobSpec is the part of a Job's spec that Sluice reads.
type JobSpec struct {
	Suspend               rawjson.Tolerant[bool]  `json:"suspend"`
	Parallelism           rawjson.Tolerant[int32] `json:"parallelism"`
	Completions           rawjson.Tolerant[int32] `json:"completions"`
	ActiveDeadlineSeconds *int64                  `json:"activeDeadlineSeconds"`
	Template              PodTemplateSpec         `json:"template"`
}

// JobTemplateSpec is the part of a job template's JSON that Sluice reads.
type JobTemplateSpec struct {
	Metadata *templateMeta `json:"metadata"`
	Spec     JobSpec       `json:"spec"`
}

// AddPodTemplate adds the pod template at field, and its metadata.
func (w *View) AddPodTemplate(field string, spec *PodTemplateSpec) *Template {
	w.addMetadata(field, spec.Metadata)
	t := &Template{PodSpec: spec.Spec, Field: field + ".spec", Role: w.Role, Replicas: 1, Maker: Maker{Owner: w.Ref}}
	t.JSON = func() []byte { return spec.raw }
	t.ImageTrigger = len(w.Metadata) > 1 && w.Metadata[0].Annotations["image.openshift.io/triggers"] != ""
	if spec.Metadata != nil {
		t.Labels = spec.Metadata.Labels
	}
	w.Templates = append(w.Templates, t)
	return t
}

// AddJobSpec adds the pod template of the Job spec at field.
func (w *View) AddJobSpec(field string, spec *JobSpec) *Template {
	t := w.AddPodTemplate(field+".template", &spec.Template)
	t.Role, t.StartsLater, t.Maker = Batch, spec.Suspend.Or(false), MadeByJob(w.Ref)
	if spec.ActiveDeadlineSeconds != nil {
		t.Timing.Deadline = field + ".activeDeadlineSeconds"
	}
	return t
}

// AddJobTemplate adds the metadata of the job template at field, and its pod template.
func (w *View) AddJobTemplate(field string, spec *JobTemplateSpec) *Template {
	w.addMetadata(field, spec.Metadata)
	return w.AddJobSpec(field+".spec", &spec.Spec)
}

func (w *View) addMetadata(field string, meta *templateMeta) {
	metadata := Metadata{Field: field + ".metadata", Absent: meta == nil}
	if meta != nil {
		metadata.Labels, metadata.Annotations = meta.Labels, meta.Annotations
	}
	w.Metadata = append(w.Metadata, metadata)
}
