package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// StatusCheck probes an HTTP endpoint until it reaches a verdict.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:shortName=check,categories=sluice
// +kubebuilder:printcolumn:name="Mode",type=string,JSONPath=`.spec.mode`
// +kubebuilder:printcolumn:name="Phase",type=string,JSONPath=`.status.phase`
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name="Message",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`,priority=1
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type StatusCheck struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Spec says what to probe, and when the check has passed or failed. It is immutable.
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="[invalid] the spec is immutable; delete the StatusCheck and create it again"
	// +required
	Spec StatusCheckSpec `json:"spec"`

	// Status has the verdict and the latest probes.
	// +kubebuilder:default={}
	// +optional
	Status StatusCheckStatus `json:"status,omitempty"`
}

// StatusCheckSpec says what to probe, and when the check has passed or failed.
type StatusCheckSpec struct {
	// Mode is UntilPassed, to probe until the check passes or fails, or Continuous, to probe until it fails or its duration ends.
	// +kubebuilder:default=UntilPassed
	// +optional
	Mode CheckMode `json:"mode,omitempty"`

	// HTTP is the request to send and the answer to expect.
	// +required
	HTTP HTTPCheck `json:"http"`

	// IntervalSeconds is the time from the start of one probe to the start of the next. The first probe is immediate.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:default=10
	// +optional
	IntervalSeconds *int32 `json:"intervalSeconds,omitempty"`

	// TimeoutSeconds is how long a probe waits for an answer.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:default=1
	// +optional
	TimeoutSeconds *int32 `json:"timeoutSeconds,omitempty"`

	// SuccessThreshold is how many successes in a row pass an UntilPassed check, or make a Continuous one Ready.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:default=1
	// +optional
	SuccessThreshold *int32 `json:"successThreshold,omitempty"`

	// FailureThreshold is how many failures in a row fail the check: by default 3 for Continuous, and no limit for UntilPassed.
	// +kubebuilder:validation:Minimum=1
	// +optional
	FailureThreshold *int32 `json:"failureThreshold,omitempty"`

	// DurationSeconds ends the check, counted from its first probe: by default 600 for UntilPassed, and no limit for Continuous.
	// An UntilPassed check then fails. A Continuous one passes if it has had a success.
	// +kubebuilder:validation:Minimum=1
	// +optional
	DurationSeconds *int32 `json:"durationSeconds,omitempty"`

	// RecordsHistoryLimit is how many probes status.records keeps. It never changes the verdict.
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=1000
	// +kubebuilder:default=100
	// +optional
	RecordsHistoryLimit *int32 `json:"recordsHistoryLimit,omitempty"`
}

// MaxCheckRecords bounds recordsHistoryLimit, so that the object stays small enough to store.
const MaxCheckRecords = 1000

// CheckMode says when a check ends.
//
// +kubebuilder:validation:Enum=UntilPassed;Continuous
type CheckMode string

// The modes of a check.
const (
	CheckUntilPassed CheckMode = "UntilPassed"
	CheckContinuous  CheckMode = "Continuous"
)

// HTTPCheck is a request and the answer to expect. It has either service and port, or url.
type HTTPCheck struct {
	// Service is a Service of the same namespace. A probe goes to one of the ready Pods that its selector picks.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=63
	// +optional
	Service string `json:"service,omitempty"`

	// Port is a port of the Service, by number or name.
	// +optional
	Port *intstr.IntOrString `json:"port,omitempty"`

	// Path starts with a slash, and may have a query.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=2048
	// +kubebuilder:default="/"
	// +optional
	Path string `json:"path,omitempty"`

	// Scheme is HTTP or HTTPS. A certificate is not verified, as with the kubelet's probes.
	// +kubebuilder:validation:Enum=HTTP;HTTPS
	// +kubebuilder:default=HTTP
	// +optional
	Scheme string `json:"scheme,omitempty"`

	// URL replaces service, port, path and scheme. Its host must be in Sluice's --check-allow-hosts.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=2048
	// +optional
	URL string `json:"url,omitempty"`

	// Method is GET, HEAD or POST.
	// +kubebuilder:validation:Enum=GET;HEAD;POST
	// +kubebuilder:default=GET
	// +optional
	Method string `json:"method,omitempty"`

	// Headers are sent with each probe. Host sets the request's host.
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MaxItems=32
	// +optional
	Headers []HTTPHeader `json:"headers,omitzero"`

	// Body is sent with each probe.
	// +kubebuilder:validation:MaxLength=8192
	// +optional
	Body *string `json:"body,omitempty"`

	// StatusCode is the code, such as "200", or the range of codes, such as "200-299", that counts as a success.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:default="200-299"
	// +optional
	StatusCode string `json:"statusCode,omitempty"`
}

// HTTPHeader is one header of a request.
type HTTPHeader struct {
	// Name is the header's name.
	// +kubebuilder:validation:MaxLength=256
	Name string `json:"name"`
	// Value is the header's value.
	// +kubebuilder:validation:MaxLength=4096
	Value string `json:"value"`
}

// StatusCheckStatus has the verdict and the latest probes. The Ready condition has the verdict's reason and message.
type StatusCheckStatus struct {
	CommonStatus `json:",inline"`

	// Phase is Running, Passed or Failed. The last two are final.
	// +optional
	Phase CheckPhase `json:"phase,omitempty"`

	// StartTime is when the first probe started.
	// +optional
	StartTime *metav1.MicroTime `json:"startTime,omitempty"`

	// LastProbeTime is when the latest recorded probe started.
	// +optional
	LastProbeTime *metav1.MicroTime `json:"lastProbeTime,omitempty"`

	// LastSuccessfulTime is when the latest successful probe started. It is unset until there has been one.
	// +optional
	LastSuccessfulTime *metav1.Time `json:"lastSuccessfulTime,omitempty"`

	// CompletionTime is when the check passed or failed.
	// +optional
	CompletionTime *metav1.Time `json:"completionTime,omitempty"`

	// ConsecutiveSuccesses counts the successes since the last failure.
	// +optional
	ConsecutiveSuccesses int64 `json:"consecutiveSuccesses,omitempty"`

	// ConsecutiveFailures counts the failures since the last success.
	// +optional
	ConsecutiveFailures int64 `json:"consecutiveFailures,omitempty"`

	// LastMessage is what the latest probe found, whether or not its record is kept.
	// +optional
	LastMessage string `json:"lastMessage,omitempty"`

	// Records are the latest probes, oldest first.
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=1000
	// +optional
	Records []CheckRecord `json:"records,omitempty"`
}

// Ended reports whether the check has passed or failed.
func (s *StatusCheckStatus) Ended() bool { return s.Phase == CheckPassed || s.Phase == CheckFailed }

// HadSuccess reports whether any probe has succeeded.
func (s *StatusCheckStatus) HadSuccess() bool { return s.LastSuccessfulTime != nil }

// Verdict returns why the check has passed or failed or, while it runs, how it stands.
func (s *StatusCheckStatus) Verdict() (reason, message string) {
	for _, c := range s.Conditions {
		if c.Type == ConditionReady {
			return c.Reason, c.Message
		}
	}
	return "", ""
}

// CheckPhase is how far a check has come.
//
// +kubebuilder:validation:Enum=Running;Passed;Failed
type CheckPhase string

// The phases of a check.
const (
	CheckRunning CheckPhase = "Running"
	CheckPassed  CheckPhase = "Passed"
	CheckFailed  CheckPhase = "Failed"
)

// CheckRecord is one probe.
type CheckRecord struct {
	// Time is when the probe started.
	Time metav1.Time `json:"time"`
	// Outcome is Success or Failure.
	Outcome ProbeOutcome `json:"outcome"`
	// Message gives the status code, or why there was none. It never holds any of the response's body.
	// +optional
	Message string `json:"message,omitempty"`
}

// ProbeOutcome is how one probe ended.
//
// +kubebuilder:validation:Enum=Success;Failure
type ProbeOutcome string

// The outcomes of a probe.
const (
	ProbeSuccess ProbeOutcome = "Success"
	ProbeFailure ProbeOutcome = "Failure"
)

// StatusCheckList is a list of StatusChecks.
//
// +kubebuilder:object:root=true
type StatusCheckList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []StatusCheck `json:"items"`
}
