//go:build bench

package bench

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"sync/atomic"
	"testing"

	admissionv1 "k8s.io/api/admission/v1"
	appsv1 "k8s.io/api/apps/v1"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sluice-gate/sluice/test/harness"
)

// serial stands in a review for the number that sets it apart from every other.
const serial = "00000000zz"

// reviews makes reviews of which no two have the same UID, name, labels, image or environment.
type reviews struct {
	template []byte
	made     atomic.Int64
}

// newReviews wraps a Deployment as the API server has defaulted it. With update, it replaces one with another image.
// The webhook configurations must have been removed.
func newReviews(b *testing.B, ns *harness.Namespace, update bool, change func(*corev1.PodTemplateSpec)) *reviews {
	b.Helper()
	d := deployment("web-" + serial)
	change(&d.Spec.Template)
	harness.Must(b, ns.Client.Create(b.Context(), d, client.DryRunAll))
	return reviewsOf(b, ns, update, d)
}

// smallReviews wraps the least that a Deployment can be, with its defaults and without its managed fields.
func smallReviews(b *testing.B, ns *harness.Namespace) *reviews {
	b.Helper()
	const app = "web-" + serial
	labels := map[string]string{"app": app}
	d := &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Name: app}}
	d.Spec.Selector, d.Spec.Template.Labels = &metav1.LabelSelector{MatchLabels: labels}, labels
	d.Spec.Template.Spec.Containers = []corev1.Container{{Name: "app", Image: "registry.example.com/" + app + ":1"}}
	harness.Must(b, ns.Client.Create(b.Context(), d, client.DryRunAll))
	d.ManagedFields = nil
	return reviewsOf(b, ns, false, d)
}

func reviewsOf(b *testing.B, ns *harness.Namespace, update bool, d *appsv1.Deployment) *reviews {
	b.Helper()
	d.SetGroupVersionKind(appsv1.SchemeGroupVersion.WithKind("Deployment"))
	request := &admissionv1.AdmissionRequest{
		UID: "7b0c1f52-5d0e-4b8e-9d55-3f" + serial, Operation: admissionv1.Create, Namespace: ns.Name, Name: d.Name,
		Kind:     metav1.GroupVersionKind{Group: "apps", Version: "v1", Kind: "Deployment"},
		Resource: metav1.GroupVersionResource{Group: "apps", Version: "v1", Resource: "deployments"},
		UserInfo: authenticationv1.UserInfo{Username: "user", Groups: []string{"system:authenticated"}},
		Object:   runtime.RawExtension{Object: d},
	}
	if update {
		d.ResourceVersion = "1"
		old := d.DeepCopy()
		old.Spec.Template.Spec.Containers[0].Image += "-old"
		request.Operation, request.OldObject.Object = admissionv1.Update, old
	}
	body, err := json.Marshal(admissionv1.AdmissionReview{
		TypeMeta: metav1.TypeMeta{APIVersion: "admission.k8s.io/v1", Kind: "AdmissionReview"}, Request: request,
	})
	harness.Must(b, err)
	return &reviews{template: body}
}

func unchanged(*corev1.PodTemplateSpec) {}

func (r *reviews) next() []byte {
	return bytes.ReplaceAll(r.template, []byte(serial), fmt.Appendf(nil, "%010d", r.made.Add(1)))
}

// caller speaks HTTP/1.1, as the API server does to a webhook's Service.
type caller struct{ *http.Client }

func newCaller(b *testing.B) caller {
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(suite.Sandbox.CABundle())
	c := &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}, MaxIdleConnsPerHost: 100}}
	b.Cleanup(c.CloseIdleConnections)
	return caller{c}
}

var errBusy = errors.New("the webhook is busy")

// admit sends a review, which must be admitted with the given warning, or with none for "".
func (c caller) admit(url string, body []byte, warning string) error {
	response, err := c.Post(url, "application/json", bytes.NewReader(body))
	if err != nil {
		return err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	has := func(part string) bool { return bytes.Contains(answer, []byte(part)) }
	switch {
	case err != nil:
		return err
	case response.StatusCode == http.StatusServiceUnavailable:
		return errBusy
	case !has(`"allowed":true`) || has(`"warnings"`) != (warning != "") || !has(warning):
		return fmt.Errorf("%s answers %s", url, answer)
	}
	return nil
}

func sluiceURL(path string) string { return "https://" + suite.Sandbox.WebhookAddress + path }
