package diagnose

import (
	"regexp"
	"strings"

	"github.com/sluice-gate/sluice/internal/ref"
)

// Kubernetes gives one reason to failures that need different ways out, such as ErrImagePull, and tells them apart only in the message.
// This file is the one place that reads those messages. One that it does not know is quoted all the same, and counts as only slow.

// pullFailure is why an image cannot be pulled.
type pullFailure int

const (
	pullUnknown pullFailure = iota
	pullWrongPlatform
	pullDenied
	pullNotFound
)

// pullMessages has the words of containerd and CRI-O, in the order in which they are tried.
var pullMessages = []struct {
	pullFailure
	*regexp.Regexp
}{
	{pullWrongPlatform, regexp.MustCompile(`no match for platform|no matching manifest for|no image found in (manifest list|image index)`)},
	{pullDenied, regexp.MustCompile(`(?i)401 Unauthorized|403 Forbidden|unauthorized: |access denied|denied: |authorization failed|` +
		`no basic auth credentials|authentication required|invalid username/password`)},
	{pullNotFound, regexp.MustCompile(`: not found|404 Not Found|manifest unknown|name unknown`)},
}

// readPullFailure also returns the words that show it.
func readPullFailure(message string) (_ pullFailure, words string) {
	for _, m := range pullMessages {
		if words = m.FindString(message); words != "" {
			return m.pullFailure, strings.Trim(words, ": ")
		}
	}
	return pullUnknown, ""
}

// mountCannotSucceed matches a FailedMount that no retry mends. The others are a driver's or the network's, which may only be slow.
var mountCannotSucceed = regexp.MustCompile(`(configmap|secret) "[^"]+" not found|references non-existent|hostPath type check failed|` +
	`path "[^"]+" does not exist`)

// creationCannotSucceed is the same for a container that cannot be created. The others are timeouts, which a retry may mend.
var creationCannotSucceed = regexp.MustCompile(`(configmap|secret) "[^"]+" not found|couldn't find key|no command specified|` +
	`no users found|unable to find user|failed to prepare subPath|breaks non-root policy|not found in pod|unsupported container resource`)

// absentObject returns the ConfigMap or Secret that a message of the kubelet calls absent. Its name is "" if there is none.
func absentObject(namespace, message string) ref.Ref {
	match := notFound.FindStringSubmatch(message)
	switch {
	case match == nil:
		return ref.Ref{}
	case match[1] == "secret":
		return ref.To(ref.Secret, namespace, match[2])
	}
	return ref.To(ref.ConfigMap, namespace, match[2])
}

var notFound = regexp.MustCompile(`(configmap|secret) "([^"]+)" not found`)

// saysFirstBackOff reports whether the kubelet waits only as long as it does after the second crash in a row.
func saysFirstBackOff(message string) bool { return strings.HasPrefix(message, "back-off 10s ") }

// saysNotNonRoot reports whether the kubelet refuses a container because runAsNonRoot does not hold, or cannot be shown to.
func saysNotNonRoot(message string) bool {
	return strings.Contains(message, "container has runAsNonRoot and image")
}

// saysWrongFormat reports whether the kernel could not run a program, as with one for another processor.
func saysWrongFormat(message string) bool { return strings.Contains(message, "exec format error") }

// saysNoSuchProgram reports whether the runtime has not found the program of an exec probe on the image's PATH.
func saysNoSuchProgram(message string) bool {
	return strings.Contains(message, "executable file not found in $PATH")
}

// passedOwnLimit matches an eviction for a Pod's own limit on storage, and none for a node's shortage.
var passedOwnLimit = regexp.MustCompile(`exceeds the (total )?limit|exceeded its local ephemeral storage limit`)

// probeOutput returns what an Unhealthy Event says of a kind of probe, such as "liveness". It returns false if it is about another kind.
func probeOutput(message, kind string) (string, bool) {
	rest, ok := strings.CutPrefix(strings.TrimPrefix(message, "(combined from similar events): "),
		strings.ToUpper(kind[:1])+kind[1:]+" probe ")
	_, output, _ := strings.Cut(rest, ":")
	return output, ok
}
