package webhook

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"sync"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/sync/semaphore"
	admissionv1 "k8s.io/api/admission/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/sluice-gate/sluice/internal/rawjson"
)

const (
	// maxReviewBytes has room for an object and its old version, of the 3 MiB each that the API server takes.
	maxReviewBytes = 7 << 20
	// Reviews of more than smallReviewBytes take turns, so that those being judged have at most largeBytesInFlight together.
	// Smaller ones never wait for them.
	smallReviewBytes   = 64 << 10
	largeBytesInFlight = 8 << 20
	// A large review may wait turnTime for its turn, and take largeReviewTime in all. The API server gives up after 3 s.
	turnTime        = 2 * time.Second
	largeReviewTime = 2500 * time.Millisecond
)

const usualReviewBytes = 16 << 10

// buffers are for the bodies of most reviews. A request points into its body, so nothing may keep it past its answer.
var buffers = sync.Pool{New: func() any { return new([usualReviewBytes]byte) }}

var errTooLarge = fmt.Errorf("request entity is too large; limit is %d bytes", maxReviewBytes)

// TLSOptions turn HTTP/2 off, which the API server does not use for a Service anyway. The bodies that wait for their turn would
// fill the window of their connection, and so stall the one that is being read.
var TLSOptions = []func(*tls.Config){func(c *tls.Config) { c.NextProtos = []string{"http/1.1"} }}

// endpoint serves one path. It stands in for controller-runtime's admission.Webhook, which parses each body several times
// and reads any number of them at once.
//
// A panic is left to net/http, which drops the connection. The webhook's failurePolicy then decides.
type endpoint struct {
	handle admission.HandlerFunc
	// large is shared by all endpoints.
	large *semaphore.Weighted
}

func (e endpoint) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	ctx, size := r.Context(), r.ContentLength
	if size < 0 {
		size = maxReviewBytes
	} else if size >= maxReviewBytes {
		discard(r)
		reply(ctx, w, errored(http.StatusRequestEntityTooLarge, errTooLarge))
		return
	}
	if size > smallReviewBytes {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, largeReviewTime)
		defer cancel()
		// A caller that stalls must not keep its turn.
		_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(largeReviewTime))
		if !e.awaitTurn(ctx, size) {
			// This is no verdict but a failed call, so the webhook's failurePolicy decides.
			discard(r)
			http.Error(w, "Sluice is busy with other large objects; apply again", http.StatusServiceUnavailable)
			return
		}
		defer e.large.Release(size)
	}
	var body []byte
	if size <= usualReviewBytes {
		buffer := buffers.Get().(*[usualReviewBytes]byte)
		defer buffers.Put(buffer)
		body = buffer[:size]
	} else {
		body = make([]byte, size)
	}
	n, err := io.ReadFull(r.Body, body)
	switch {
	case n == maxReviewBytes:
		reply(ctx, w, errored(http.StatusRequestEntityTooLarge, errTooLarge))
	case err != nil && r.ContentLength >= 0:
		http.Error(w, "read the review: "+err.Error(), http.StatusBadRequest)
	default:
		reply(ctx, w, e.answer(ctx, body[:n]))
	}
}

func (e endpoint) awaitTurn(ctx context.Context, size int64) bool {
	ctx, cancel := context.WithTimeout(ctx, turnTime)
	defer cancel()
	return e.large.Acquire(ctx, size) == nil
}

// discard reads a body that is not needed, since a caller that is still sending would see a broken connection, and not the answer.
func discard(r *http.Request) { _, _ = io.CopyN(io.Discard, r.Body, 2*maxReviewBytes) }

func (e endpoint) answer(ctx context.Context, body []byte) admission.Response {
	req, err := decodeRequest(body)
	if err != nil {
		return errored(http.StatusBadRequest, err)
	}
	response := e.handle(ctx, req)
	if err := response.Complete(req); err != nil {
		response = errored(http.StatusInternalServerError, fmt.Errorf("encode the patch: %w", err))
		response.UID = req.UID
	}
	return response
}

// decodeRequest reads an AdmissionReview in one pass. Its objects stay JSON, and are parts of the body.
func decodeRequest(body []byte) (admission.Request, error) {
	var review struct {
		Request *struct {
			admissionv1.AdmissionRequest
			Object    span `json:"object"`
			OldObject span `json:"oldObject"`
		} `json:"request"`
	}
	if err := rawjson.Unmarshal(body, &review); err != nil {
		return admission.Request{}, errors.New("the body is no AdmissionReview: " + rawjson.Explain(err))
	}
	if review.Request == nil {
		return admission.Request{}, errors.New("the AdmissionReview has no request")
	}
	req := admission.Request{AdmissionRequest: review.Request.AdmissionRequest}
	req.Object.Raw, req.OldObject.Raw = review.Request.Object.of(body), review.Request.OldObject.of(body)
	return req, nil
}

// span is where a JSON value lies in the input. It is empty for null.
type span struct{ start, end int64 }

// UnmarshalJSONFrom implements json.UnmarshalerFrom.
func (s *span) UnmarshalJSONFrom(d *jsontext.Decoder) error {
	value, err := d.ReadValue()
	if *s = (span{}); err == nil && value.Kind() != 'n' {
		*s = span{d.InputOffset() - int64(len(value)), d.InputOffset()}
	}
	return err
}

func (s span) of(input []byte) []byte {
	if s.start == s.end {
		return nil
	}
	return input[s.start:s.end:s.end]
}

func errored(code int32, err error) admission.Response {
	log.Log.WithName("admission").Error(err, "A review could not be answered")
	return admission.Errored(code, err)
}

var reviewType = metav1.TypeMeta{APIVersion: admissionv1.SchemeGroupVersion.String(), Kind: "AdmissionReview"}

func reply(ctx context.Context, w http.ResponseWriter, response admission.Response) {
	w.Header().Set("Content-Type", "application/json")
	review := admissionv1.AdmissionReview{TypeMeta: reviewType, Response: &response.AdmissionResponse}
	if err := json.NewEncoder(w).Encode(review); err != nil {
		log.FromContext(ctx).V(1).Info("The caller has gone before its answer", "cause", err.Error())
	}
}
