package running

import (
	"crypto/tls"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	admissionv1 "k8s.io/api/admission/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/sluice-gate/sluice/test/fixture"
	"github.com/sluice-gate/sluice/test/harness"
)

// A policy is what the API server does about one of Sluice's two paths, for one request.
type policy string

const (
	skip   policy = "no call"
	open   policy = "one call that fails open"
	closed policy = "one call that fails closed"
)

func job(annotations, podAnnotations string) string {
	return fmt.Sprintf(`
apiVersion: batch/v1
kind: Job
metadata: {name: x, annotations: {%s}}
spec: {template: {metadata: {annotations: {%s}}, spec: {restartPolicy: Never, containers: [{name: c, image: i}]}}}`,
		annotations, podAnnotations)
}

func cronJob(annotations, jobAnnotations, podAnnotations string) string {
	return fmt.Sprintf(`
apiVersion: batch/v1
kind: CronJob
metadata: {name: x, annotations: {%s}}
spec:
  schedule: "0 0 * * *"
  jobTemplate:
    metadata: {annotations: {%s}}
    spec: {template: {metadata: {annotations: {%s}}, spec: {restartPolicy: Never, containers: [{name: c, image: i}]}}}`,
		annotations, jobAnnotations, podAnnotations)
}

// with adds fields to the metadata of a manifest of this package.
func with(manifest, fields string) string {
	return strings.Replace(manifest, "metadata: {name: x", "metadata: {"+fields+", name: x", 1)
}

func owner(controller string) string {
	return "ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: o, uid: o, controller: " + controller + "}]"
}

func service(targetPort string) string {
	return fixture.Object("v1", "Service", "x", "spec: {selector: {app: x}, ports: [{port: 80, targetPort: "+targetPort+"}]}")
}

func keys(kind string) string { return fixture.Object("v1", kind, "x", "data: {a: eA==}") }

func annotate(annotations string) string { return "metadata: {annotations: {" + annotations + "}}" }

func TestWhichCreatesReachSluice(t *testing.T) {
	const (
		reads  = "sluice.dev/reads: d"
		writes = "sluice.dev/writes: d"
		kind   = "{apiVersion: sluice.dev/v1alpha1, kind: %s, metadata: {name: x}, spec: {%s}}"
	)
	server := replaceSluice(t)
	ns := suite.Namespace(t)
	harness.InstallStandIn(t, ns, "argoproj.io", "v1alpha1", "Rollout")
	rollout := func(metadata string) string {
		return fixture.Object("argoproj.io/v1alpha1", "Rollout", "x", "spec: {template: {metadata: "+metadata+"}}")
	}
	for name, c := range map[string]struct {
		object           string
		mutate, validate policy
	}{
		"plain Pod":                    {pod("x", ""), skip, open},
		"plain Pod of a controller":    {with(pod("x", ""), owner("true")), skip, skip},
		"plain Pod of another owner":   {with(pod("x", ""), owner("false")), skip, open},
		"plain Pod of a silent owner":  {with(pod("x", ""), owner("null")), skip, open},
		"Pod with a waiver":            {pod("x", "sluice.dev/ignore: mount-broken"), skip, open},
		"Pod that waits":               {pod("x", after), closed, closed},
		"Pod that reads":               {pod("x", reads), closed, closed},
		"writing Pod of a controller":  {with(pod("x", writes), owner("true")), closed, closed},
		"Pod that claims to be ending": {with(pod("x", writes), `deletionTimestamp: "2020-01-01T00:00:00Z"`), closed, closed},

		"plain Deployment":            {app("Deployment", "", ""), open, open},
		"plain owned StatefulSet":     {with(app("StatefulSet", "", ""), owner("true")), open, open},
		"plain DaemonSet":             {app("DaemonSet", "", ""), skip, open},
		"plain Job":                   {job("", ""), skip, open},
		"plain CronJob":               {cronJob("a: b", "a: b", "a: b"), skip, open},
		"misspelt annotation":         {app("Deployment", "sluice.dev/afer: job/a", ""), open, open},
		"on a Deployment":             {app("Deployment", after, ""), closed, closed},
		"on a StatefulSet's template": {app("StatefulSet", "", reads), closed, closed},
		"on a DaemonSet":              {app("DaemonSet", writes, ""), closed, closed},
		"on a Job's template":         {job("", after), closed, closed},
		"on a CronJob":                {cronJob(after, "", ""), closed, closed},
		"on a CronJob's job template": {cronJob("", reads, ""), closed, closed},
		"on a CronJob's pod template": {cronJob("", "", writes), closed, closed},
		"on a ReplicaSet":             {app("ReplicaSet", after, after), closed, closed},
		"a Deployment's ReplicaSet":   {with(app("ReplicaSet", after, after), owner("true")), skip, skip},

		"on a Rollout's template": {rollout("{annotations: {" + after + "}}"), closed, closed},
		"null annotations":        {rollout("{annotations: null}"), skip, open},
		"null metadata":           {rollout("null"), skip, open},

		"Service with a named port": {service("http"), skip, open},
		"Service with a number":     {service("80"), skip, open},
		"Ingress":                   {fixture.Object("networking.k8s.io/v1", "Ingress", "x", "spec: {rules: [{host: a.example}]}"), skip, open},
		"HorizontalPodAutoscaler": {
			fixture.Object("autoscaling/v1", "HorizontalPodAutoscaler", "x",
				"spec: {maxReplicas: 2, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: x}}"), skip, open,
		},
		"ConfigMap": {keys("ConfigMap"), skip, skip},
		"claim": {
			fixture.Object("v1", "PersistentVolumeClaim", "x", "spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1}}}"),
			skip, open,
		},

		"Dataset":     {dataset, closed, closed},
		"Operation":   {fmt.Sprintf(kind, "Operation", "jobTemplate: {spec: {}}"), closed, closed},
		"StatusCheck": {fmt.Sprintf(kind, "StatusCheck", "http: {service: s, port: 80}"), closed, closed},
		"PoolSet":     {fmt.Sprintf(kind, "PoolSet", "pools: [{name: p, template: {}}]"), closed, closed},
		"Clearance":   {fmt.Sprintf(kind, "Clearance", ""), skip, skip},
	} {
		t.Run(name, func(t *testing.T) {
			server.expect(t, c.mutate, c.validate, func() error {
				return ns.Client.Create(t.Context(), parse(t, c.object), client.DryRunAll)
			})
		})
	}

	for _, exempt := range []string{"kube-system", "kube-public", "kube-node-lease", "sluice-system"} {
		t.Run("in "+exempt, func(t *testing.T) {
			server.expect(t, skip, skip, func() error {
				return client.NewNamespacedClient(suite.Client, exempt).Create(t.Context(), parse(t, job(after, "")), client.DryRunAll)
			})
		})
	}
}

func TestWhichUpdatesReachSluice(t *testing.T) {
	const (
		label    = "metadata: {labels: {a: b}}"
		newImage = "spec: {template: {spec: {containers: [{name: c, image: j}]}}}"
		waiver   = "sluice.dev/ignore: hold-risk"
		lock     = "spec: {manualLock: {reason: audit}}"
		keep     = "finalizers: [example.com/keep]" // an object that has it is deleted before the update
	)
	var (
		held       = strings.Replace(pod("x", after), "spec: {", "spec: {schedulingGates: [{name: sluice.dev/hold}], ", 1)
		placed     = pod("x", "sluice.dev/placed: d")
		deployment = app("Deployment", after, after)
		plain      = app("Deployment", "", "")
		cron       = cronJob(after, "", "")
	)
	server := replaceSluice(t)
	for name, c := range map[string]struct {
		object, patch    string
		mutate, validate policy
	}{
		"label a held Pod":               {held, label, skip, skip},
		"lift a gate":                    {held, "spec: {schedulingGates: null}", skip, skip},
		"set a Pod's deadline":           {held, "spec: {activeDeadlineSeconds: 5}", skip, skip},
		"write Sluice's own annotations": {held, annotate("sluice.dev/waiting-for: a, sluice.dev/ticket: b, sluice.dev/placed: c"), skip, skip},
		"change what a Pod waits for":    {held, annotate("sluice.dev/after: job/other"), skip, closed},
		"remove what a Pod waits for":    {held, "metadata: {annotations: null}", skip, closed},
		"annotate a controller's Pod":    {with(pod("x", ""), owner("true")), annotate(after), skip, closed},
		"add a waiver to a plain Pod":    {pod("x", ""), annotate(waiver), skip, open},
		"label a placed Pod":             {placed, label, skip, skip},
		"place a Pod again":              {placed, annotate("sluice.dev/placed: 'd,e'"), skip, skip},
		"drop the record of a placement": {placed, annotate("sluice.dev/placed: null"), open, skip},
		"label a plain Pod":              {pod("x", ""), label, skip, skip},
		"edit a Pod that is deleted":     {with(held, keep), annotate("sluice.dev/after: job/other"), skip, skip},
		"label a workload":               {deployment, label, skip, skip},
		"add another's annotation":       {deployment, annotate("example.com/a: b"), skip, skip},
		"scale":                          {deployment, "spec: {replicas: 5}", skip, open},
		"scale down":                     {deployment, "spec: {replicas: 0}", skip, skip},
		"suspend a Job":                  {job(after, ""), "spec: {suspend: true}", skip, skip},
		"change a schedule":              {cron, `spec: {schedule: "1 1 * * *"}`, skip, skip},
		"change the image":               {deployment, newImage, closed, closed},
		"change the strategy":            {deployment, "spec: {strategy: {type: Recreate, rollingUpdate: null}}", closed, closed},
		"change the update strategy": {
			app("StatefulSet", after, ""), "spec: {updateStrategy: {type: OnDelete, rollingUpdate: null}}", closed, closed,
		},
		"set a Job's deadline":            {job(after, ""), "spec: {activeDeadlineSeconds: 5}", closed, closed},
		"change the concurrency policy":   {cron, "spec: {concurrencyPolicy: Forbid}", closed, closed},
		"change the job template":         {cron, "spec: {jobTemplate: {spec: {backoffLimit: 1}}}", closed, closed},
		"add a waiver":                    {deployment, annotate(waiver), closed, closed},
		"add the first annotation":        {plain, annotate(after), closed, closed},
		"remove the last annotation":      {app("Deployment", after, ""), annotate("sluice.dev/after: null"), closed, closed},
		"edit a workload that is deleted": {with(deployment, keep), newImage, skip, skip},
		"scale a plain workload":          {plain, "spec: {replicas: 5}", skip, open},
		"change a plain image":            {plain, newImage, open, open},
		"misspell an annotation":          {plain, annotate("sluice.dev/afer: job/a"), open, open},
		"scale and change the image": {
			deployment, "spec: {replicas: 5, template: {spec: {containers: [{name: c, image: j}]}}}", closed, closed,
		},
		"scale and change a plain strategy":      {plain, "spec: {replicas: 5, strategy: {type: Recreate, rollingUpdate: null}}", skip, open},
		"label a plain workload":                 {plain, label, skip, skip},
		"scale a plain workload that is deleted": {with(plain, keep), "spec: {replicas: 5}", skip, skip},

		"label a Service":          {service("http"), label, skip, skip},
		"change a selector":        {service("80"), "spec: {selector: {app: other}}", skip, open},
		"add a key":                {keys("ConfigMap"), "data: {b: eA==}", skip, skip},
		"change a value":           {keys("ConfigMap"), "data: {a: eQ==}", skip, skip},
		"remove a key":             {keys("ConfigMap"), "data: {a: null}", skip, open},
		"remove a key of a Secret": {keys("Secret"), "data: {a: null}", skip, skip},
		"label an account":         {fixture.Object("v1", "ServiceAccount", "x", ""), label, skip, skip},

		"label a Dataset":                      {dataset, label, skip, skip},
		"give a Dataset a finalizer":           {dataset, "metadata: {finalizers: [sluice.dev/finalizer]}", skip, skip},
		"lock a Dataset":                       {dataset, lock, closed, closed},
		"annotate a Dataset":                   {dataset, annotate(waiver), closed, closed},
		"annotate a Dataset that is deleted":   {with(dataset, keep), annotate(waiver), skip, skip},
		"change the spec of a deleted Dataset": {with(dataset, keep), lock, closed, closed},
	} {
		t.Run(name, func(t *testing.T) {
			ns := suite.Namespace(t)
			object := ns.MustApply(c.object).Objects[0]
			if strings.Contains(c.object, keep) {
				ns.Delete("x", object)
			}
			patch, err := yaml.YAMLToJSON([]byte(c.patch))
			harness.Must(t, err)
			server.expect(t, c.mutate, c.validate, func() error {
				return ns.Client.Patch(t.Context(), object, client.RawPatch(types.MergePatchType, patch), client.DryRunAll)
			})
		})
	}
}

func TestWhichDeletionsReachSluice(t *testing.T) {
	server := replaceSluice(t)
	for manifest, want := range map[string]policy{
		keys("ConfigMap"): open, fixture.Object("v1", "ServiceAccount", "x", ""): open,
		keys("Secret"): skip, service("http"): skip, app("Deployment", after, after): skip, dataset: skip,
	} {
		ns := suite.Namespace(t)
		object := ns.MustApply(manifest).Objects[0]
		t.Run(object.GetKind(), func(t *testing.T) {
			server.expect(t, skip, want, func() error { return ns.Client.Delete(t.Context(), object, client.DryRunAll) })
		})
	}
}

func parse(t *testing.T, manifest string) *unstructured.Unstructured {
	t.Helper()
	object := &unstructured.Unstructured{}
	harness.Must(t, yaml.Unmarshal([]byte(manifest), object))
	return object
}

// A witness stands where Sluice would. It admits everything, but for one path that it breaks.
type witness struct {
	mu     sync.Mutex
	broken string
	calls  int // of the broken path
}

func replaceSluice(t *testing.T) *witness {
	t.Helper()
	suite.StopAdmission(t)
	box := suite.Sandbox
	certificate, err := tls.LoadX509KeyPair(filepath.Join(box.CertDir, "tls.crt"), filepath.Join(box.CertDir, "tls.key"))
	harness.Must(t, err)
	listener, err := net.Listen("tcp", box.WebhookAddress)
	harness.Must(t, err)
	w := &witness{}
	server := &httptest.Server{
		Listener: listener, Config: &http.Server{Handler: w}, TLS: &tls.Config{Certificates: []tls.Certificate{certificate}},
	}
	server.StartTLS()
	t.Cleanup(server.Close)
	harness.Eventually(t, suite.Answers)
	return w
}

func (w *witness) ServeHTTP(out http.ResponseWriter, r *http.Request) {
	w.mu.Lock()
	defer w.mu.Unlock()
	var review admissionv1.AdmissionReview
	if err := json.NewDecoder(r.Body).Decode(&review); err != nil || r.URL.Path == w.broken {
		w.calls++
		http.Error(out, "broken", http.StatusInternalServerError)
		return
	}
	review.Request, review.Response = nil, &admissionv1.AdmissionResponse{UID: review.Request.UID, Allowed: true}
	out.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(out).Encode(review) // the API server reports a cut answer
}

// breakPath chooses the path that fails, and returns how often the last one was called.
func (w *witness) breakPath(path string) (calls int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	calls, w.calls, w.broken = w.calls, 0, path
	return calls
}

// expect sends a request once with each path broken, and checks what the API server made of that.
func (w *witness) expect(t *testing.T, mutate, validate policy, send func() error) {
	t.Helper()
	for path, want := range map[string]policy{"/mutate": mutate, "/validate": validate} {
		w.breakPath(path)
		err := send()
		calls := w.breakPath("")
		got := policy(fmt.Sprintf("%d calls and the error %v", calls, err))
		switch {
		case calls == 0 && err == nil:
			got = skip
		case calls == 1 && err == nil:
			got = open
		case calls == 1 && strings.Contains(err.Error(), "failed calling webhook"):
			got = closed
		}
		if got != want {
			t.Errorf("%s: got %s, want %s", path, got, want)
		}
	}
}
