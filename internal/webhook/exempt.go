package webhook

import (
	"slices"
	"strings"
)

// controllerAccounts are the service accounts, in kube-system, of those controllers of kube-controller-manager that
// may create, update or delete a kind that Sluice judges. The namespace alone proves nothing: k3s, for one, installs users'
// charts with accounts of kube-system.
var controllerAccounts = []string{
	"cronjob-controller",
	"daemon-set-controller",
	"deployment-controller",
	"ephemeral-volume-controller",
	"generic-garbage-collector",
	"job-controller",
	"namespace-controller",
	"persistent-volume-binder", // It creates the Pods that recycle volumes.
	"replicaset-controller",
	"replication-controller",
	"statefulset-controller",
}

// exempt reports whether the requester is one of Kubernetes' own controllers or Sluice. Neither can act on a denial.
func (h *handler) exempt(user string) bool {
	if account, ok := strings.CutPrefix(user, "system:serviceaccount:kube-system:"); ok {
		return slices.Contains(controllerAccounts, account)
	}
	// Without --use-service-account-credentials, all controllers share the controller manager's own identity.
	return user == "system:kube-controller-manager" || user == h.User && strings.HasPrefix(user, "system:serviceaccount:")
}
