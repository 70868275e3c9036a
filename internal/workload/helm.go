package workload

import (
	"strconv"
	"strings"
)

// The annotations of Helm that Sluice reads.
const (
	// HelmRelease names the release of an object. Helm sets it on all that it installs, except hooks.
	HelmRelease = "meta.helm.sh/release-name"
	// HelmResourcePolicy with the value "keep" makes helm uninstall leave the object in the cluster.
	HelmResourcePolicy = "helm.sh/resource-policy"
	// HelmHook lists the events at which Helm creates the object as a hook.
	HelmHook = "helm.sh/hook"
	// HelmHookWeight orders the hooks of one event, the lightest first.
	HelmHookWeight = "helm.sh/hook-weight"
	// HelmHookDeletePolicy lists the events at which Helm deletes a hook.
	HelmHookDeletePolicy = "helm.sh/hook-delete-policy"
)

// UninstalledWith returns the Helm release whose uninstall deletes an object with these annotations, or "" if there is none.
func UninstalledWith(annotations map[string]string) string {
	if strings.EqualFold(strings.TrimSpace(annotations[HelmResourcePolicy]), "keep") {
		return ""
	}
	return annotations[HelmRelease]
}

// HookWeight reads the value of HelmHookWeight. Like Helm, it takes anything but a number for 0.
func HookWeight(value string) int {
	weight, _ := strconv.Atoi(value)
	return weight
}
