package cli

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/sluice-gate/sluice/internal/cli/logs"
	"github.com/sluice-gate/sluice/internal/diagnose"
)

const (
	// mostLogs is how many logs one command reads.
	mostLogs = 50
	// logTime and logBytes bound the reading of one.
	logTime  = 10 * time.Second
	logBytes = 128 << 20
)

// logReader returns the Log of a diagnose.Evidence. It reads each log once, with the user's rights.
func (c *cluster) logReader(ctx context.Context) func(*corev1.Pod, string, bool) *diagnose.Log {
	read := map[[3]string]*diagnose.Log{}
	unreachable := map[string]error{}
	return func(pod *corev1.Pod, container string, previous bool) *diagnose.Log {
		key := [3]string{pod.Namespace, pod.Name, container}
		if read[key] != nil {
			return read[key]
		}
		quote := &diagnose.Log{Pod: pod.Name, Container: container, Lines: []string{}}
		command := fmt.Sprintf("kubectl logs -n %s %s -c %s", pod.Namespace, pod.Name, container)
		if previous {
			command += " --previous"
		}
		if len(read) == mostLogs {
			quote.Problem = fmt.Sprintf("not read, since one call reads only %d logs; see %s", mostLogs, command)
			return quote
		}
		read[key] = quote
		var lines []string
		err := unreachable[pod.Spec.NodeName]
		if err == nil {
			// The container may have been restarted, or its last run removed, since its status was read.
			if lines, err = c.excerpt(ctx, pod, container, previous); apierrors.IsBadRequest(err) || errors.Is(err, errLogGone) {
				lines, err = c.excerpt(ctx, pod, container, !previous)
			}
		}
		if errors.Is(err, context.DeadlineExceeded) {
			unreachable[pod.Spec.NodeName] = err
		}
		switch {
		case len(lines) > 0:
			quote.Lines = lines
		case apierrors.IsForbidden(err):
			quote.Problem = "not read, since you may not get pods/log"
		case err != nil:
			quote.Problem = fmt.Sprintf("not read (%v); try %s", err, command)
		}
		return quote
	}
}

// inPlaceOfLog matches what the kubelet sends, with the status 200, for a run that it has just removed.
var inPlaceOfLog = regexp.MustCompile(`^(unable to retrieve container logs for|failed to try resolving symlinks in path) `)

var errLogGone = errors.New("the node no longer has it")

func (c *cluster) excerpt(ctx context.Context, pod *corev1.Pod, container string, previous bool) ([]string, error) {
	ctx, cancel := context.WithTimeout(ctx, logTime)
	defer cancel()
	stream, err := c.core.Pods(pod.Namespace).GetLogs(pod.Name, &corev1.PodLogOptions{
		Container: container, Previous: previous, TailLines: new(int64(logs.MostLines)), LimitBytes: new(int64(logBytes)),
	}).Stream(ctx)
	if err != nil {
		return nil, err
	}
	defer stream.Close()
	lines, err := logs.Excerpt(stream)
	if len(lines) == 1 && inPlaceOfLog.MatchString(lines[0]) {
		return nil, errLogGone
	}
	return lines, err
}
