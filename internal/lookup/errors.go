package lookup

import (
	"errors"
	"io"
	"net"
	"net/http"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
)

// NotServed reports whether an error says that the cluster has no such kind.
func NotServed(err error) bool { return meta.IsNoMatchError(err) || apierrors.IsNotFound(err) }

// Unreachable reports whether an error says that the API server cannot be reached, cannot serve, or no longer takes the login.
// The code 500 is none of those, since one webhook can cause it.
func Unreachable(err error) bool {
	if status, answered := errors.AsType[*apierrors.StatusError](err); answered {
		code := status.ErrStatus.Code
		return code == http.StatusUnauthorized || code == http.StatusTooManyRequests || code > http.StatusInternalServerError
	}
	_, failed := errors.AsType[net.Error](err)
	return failed || errors.Is(err, io.ErrUnexpectedEOF)
}

// Gone reports whether the write of a namespaced object has failed because that object does not exist.
func Gone(err error) bool { return apierrors.IsNotFound(err) && !NamespaceGone(err) }

// IgnoreGone returns nil in place of an error for which Gone is true.
func IgnoreGone(err error) error {
	if Gone(err) {
		return nil
	}
	return err
}

// NamespaceGone reports whether a write has failed because its namespace does not exist. The object may well exist: Kubernetes can
// leave objects behind if the API server restarts while their namespace is being deleted.
func NamespaceGone(err error) bool {
	return apierrors.IsNotFound(err) && RefusedResource(err) == "namespaces"
}

// RefusedResource returns the resource that an error of the API server is about, such as "pods", or "".
func RefusedResource(err error) string {
	if refusal, ok := errors.AsType[*apierrors.StatusError](err); ok && refusal.ErrStatus.Details != nil {
		return refusal.ErrStatus.Details.Kind
	}
	return ""
}
