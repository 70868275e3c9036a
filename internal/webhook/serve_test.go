package webhook

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"golang.org/x/sync/semaphore"
	admissionv1 "k8s.io/api/admission/v1"
	kjson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/sluice-gate/sluice/internal/mutate"
	"github.com/sluice-gate/sluice/internal/validate"
	"github.com/sluice-gate/sluice/test/fixture"
)

func padded(size int) *http.Request {
	const review = `{"request":{"uid":"1"}}`
	r := httptest.NewRequest(http.MethodPost, "/validate", strings.NewReader(review+strings.Repeat(" ", size-len(review))))
	r.Header.Set("Content-Type", "application/json")
	return r
}

func serve(e http.Handler, r *http.Request) *httptest.ResponseRecorder {
	w := httptest.NewRecorder()
	e.ServeHTTP(w, r)
	return w
}

func allow(context.Context, admission.Request) admission.Response { return admission.Allowed("") }

func TestLargeReviewsTakeTurns(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		finish := make(chan struct{})
		large := semaphore.NewWeighted(largeBytesInFlight)
		slow := endpoint(func(context.Context, admission.Request) admission.Response { <-finish; return admission.Allowed("") }, large)
		quick := endpoint(allow, large)
		go serve(slow, padded(6<<20))
		synctest.Wait()

		start := time.Now()
		if w := serve(quick, padded(smallReviewBytes)); w.Code != http.StatusOK || time.Since(start) > 0 {
			t.Errorf("a small review got %d after %s", w.Code, time.Since(start))
		}
		if w := serve(quick, padded(3<<20)); w.Code != http.StatusServiceUnavailable || time.Since(start) != turnTime {
			t.Errorf("a large review that gets no turn got %d after %s", w.Code, time.Since(start))
		}
		time.AfterFunc(time.Second, func() { close(finish) })
		if w := serve(quick, padded(3<<20)); !strings.Contains(w.Body.String(), `"uid":"1","allowed":true`) {
			t.Errorf("a large review that gets its turn got %d %s", w.Code, w.Body)
		}
	})
}

func TestTheLimitHoldsWithOrWithoutAContentLength(t *testing.T) {
	e := endpoint(allow, semaphore.NewWeighted(largeBytesInFlight))
	for size, want := range map[int]string{maxReviewBytes - 1: `"allowed":true`, maxReviewBytes: "too large; limit is 7340032 bytes"} {
		for _, length := range []int64{int64(size), -1} {
			r := padded(size)
			r.ContentLength = length
			if w := serve(e, r); !strings.Contains(w.Body.String(), want) {
				t.Errorf("%d bytes with the length %d got %s, want %s", size, length, w.Body, want)
			}
		}
	}
}

// FuzzReview takes a body as far as a review goes without a cluster.
func FuzzReview(f *testing.F) {
	const pod = `volumes: [{name: c, configMap: {name: conf}}], nodeSelector: {pool: a}`
	const container = `ports: [{name: http, containerPort: 80, hostPort: 80}], volumeMounts: [{name: c, mountPath: /etc/a, subPath: k}]`
	manifests := []string{
		fixture.ConfigMap("conf", "k"), fixture.Dataset("d", ""),
		fixture.Object("v1", "Service", "web", "spec: {selector: {app: web}, ports: [{port: 80, targetPort: http}]}"),
		fixture.Object("v1", "Node", "node", ""),
	}
	for _, kind := range []string{"Pod", "Deployment", "StatefulSet", "DaemonSet", "Job", "CronJob"} {
		manifests = append(manifests,
			fixture.Workload{Kind: kind, Name: "web", Annotations: "after: job/a@1; writes: d", PodSpec: pod, Container: container}.String())
	}
	for _, manifest := range manifests {
		r, raw := fixture.JSON(f, manifest)
		for _, operation := range []string{"CREATE", "UPDATE"} {
			f.Add(fmt.Appendf(nil, `{"request":{"uid":"1","kind":{"group":%q,"kind":%q},"namespace":"test","operation":%q,`+
				`"userInfo":{"username":"u"},"object":%[4]s,"oldObject":%[4]s}}`, r.Kind.Group, r.Kind.Name, operation, raw))
		}
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		var sent admissionv1.AdmissionReview
		if kjson.Unmarshal(body, &sent) != nil || sent.Request == nil {
			return
		}
		req := admission.Request{AdmissionRequest: *sent.Request}
		removalOf(&req)
		r := request{Request: &req}
		if (Options{}).decode(&r) != nil || r.now == nil {
			return
		}
		snap := fixture.Snapshot(t, manifests[:4]...)
		validate.Judge(r.now, r.old, validate.Conditions{Policy: validate.Policy{Mode: validate.Strict}, Origin: validate.Admission}, snap)
		patch := mutate.Defaults(mutate.Request{Workload: r.now, Old: r.old, Raw: req.Object.Raw, OldRaw: req.OldObject.Raw, Spread: true}, snap)
		if _, err := json.Marshal(patch); err != nil {
			t.Fatalf("the patch %v cannot be encoded: %v", patch, err)
		}
	})
}
