package diagnose

import (
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"
)

// at returns a time so many seconds after the Pod was created.
func at(seconds int) time.Time { return time.Date(2027, 1, 1, 0, 0, seconds, 0, time.UTC) }

func stamp(seconds int) string { return `"` + at(seconds).Format(time.RFC3339) + `"` }

func ended(code string, from, to int) string {
	return "{terminated: {exitCode: " + code + ", startedAt: " + stamp(from) + ", finishedAt: " + stamp(to) + "}}"
}

func running(from int) string { return "{running: {startedAt: " + stamp(from) + "}}" }

func waits(reason, message string) string {
	return "state: {waiting: {reason: " + reason + ", message: '" + message + "'}}"
}

func TestTheSymptomOfAPod(t *testing.T) {
	const patience, backOff = 300, "state: {waiting: {reason: CrashLoopBackOff}}, "
	const probes = "livenessProbe: {httpGet: {port: 80, path: '/z?token=private'}, periodSeconds: 2, failureThreshold: 3}, " +
		"readinessProbe: {exec: {command: [check, private]}}"
	for name, c := range map[string]struct {
		container, status string
		events            []string
		// due is when it counts as a failure, and said a part of its text and way out. With no said, there is no symptom.
		due  int
		said string
	}{
		"an absent tag": {
			status: waits("ErrImagePull", `rpc error: code = NotFound desc = web:401: not found`), due: 0, said: "correct its name or tag",
		},
		"an absent tag on CRI-O": {status: waits("ErrImagePull", "reading manifest 9: manifest unknown"), due: 0, said: "push that image"},
		"a back-off that has no error": {
			status: waits("ImagePullBackOff", "Back-off"), events: []string{`Failed: Failed to pull image "web": web: not found`},
			due: 0, said: "push that image",
		},
		"a refused login":   {status: waits("ErrImagePull", "401 Unauthorized"), due: 20, said: "give the Pod a pull Secret"},
		"another platform":  {status: waits("ErrImagePull", "no match for platform in manifest: not found"), due: 0, said: "kubernetes.io/arch"},
		"a registry's rate": {status: waits("ErrImagePull", "429 Too Many Requests"), due: patience, said: "429"},
		"an absent Secret": {
			status: waits("ContainerCreating", ""), events: []string{`FailedMount: secret "tls" not found`}, due: 20, said: `"tls"`,
		},
		"a slow disk": {
			status: waits("ContainerCreating", ""), events: []string{"FailedAttachVolume: private node"}, due: patience, said: "private node",
		},
		"a second crash": {status: backOff + "restartCount: 1, lastState: " + ended("1", 2, 3), due: patience + 2, said: "exit code 1"},
		"a third crash":  {status: backOff + "restartCount: 2, lastState: " + ended("127", 14, 15), due: 14, said: "is not found"},
		"one crash after hours, with many before": {
			status: backOff + "restartCount: 7, lastState: " + ended("1", -9000, 10), due: patience + 10, said: "exit code 1",
		},
		"a second crash in a row of an old Pod": {
			status: waits("CrashLoopBackOff", "back-off 10s restarting") + ", restartCount: 7, lastState: " + ended("1", 9000, 9001),
			due:    patience + 9000, said: "exit code 1",
		},
		"a cache that is late": {
			status: waits("CreateContainerConfigError", "failed to sync secret cache: private"), due: patience, said: "failed to sync",
		},
		"a recovery": {status: "ready: true, restartCount: 5, state: " + running(10) + ", lastState: " + ended("1", 0, 1)},
		"a kill by the liveness probe": {
			container: probes, status: backOff + "restartCount: 2, lastState: " + ended("137", 20, 27),
			events: []string{"Unhealthy: Liveness probe failed: private", "Unhealthy: Readiness probe failed: other"},
			due:    20, said: "killed by its liveness probe (GET /z on port 80): private",
		},
		"a crash before the liveness probe could kill": {
			container: probes, status: backOff + "restartCount: 2, lastState: " + ended("1", 20, 21),
			events: []string{"Unhealthy: Liveness probe failed: refused"}, due: 20, said: "exit code 1",
		},
		"a failing command": {
			container: probes, status: "state: " + running(5), events: []string{"Unhealthy: Readiness probe failed: private"},
			due: patience + 5, said: `(the command "check private"): private`,
		},
		"the time that a startup probe allows": {
			container: "startupProbe: {tcpSocket: {port: 80}, periodSeconds: 10, failureThreshold: 60}", status: "state: " + running(5),
			due: patience + 605, said: "startup probe",
		},
	} {
		t.Run(name, func(t *testing.T) {
			p := podFacts{Pod: &corev1.Pod{}, now: at(30)}
			ready := map[bool]string{true: "{type: Ready, status: 'True'}"}[strings.HasPrefix(c.status, "ready")]
			if err := yaml.UnmarshalStrict([]byte("{metadata: {creationTimestamp: "+stamp(0)+"}, spec: {nodeName: node, restartPolicy: Always, "+
				"containers: [{name: c, image: web, "+c.container+"}]}, status: {phase: Pending, conditions: ["+ready+"], "+
				"containerStatuses: [{name: c, "+c.status+"}]}}"), p.Pod); err != nil {
				t.Fatal(err)
			}
			for _, event := range c.events {
				reason, message, _ := strings.Cut(event, ": ")
				p.events = append(p.events, &corev1.Event{Reason: reason, Message: message, LastTimestamp: metav1.NewTime(at(25))})
			}
			s := p.symptom()
			due, ever := s.Due(patience * time.Second)
			if ever != (c.said != "") || ever && !due.Equal(at(c.due)) || !strings.Contains(s.Text+s.WayOut, c.said) {
				t.Errorf("got %+v, due after %v", s.Cause, due.Sub(at(0)))
			}
			if strings.Contains(s.Summary, "private") || ever && s.Summary == "" {
				t.Errorf("an Event would say %q", s.Summary)
			}
		})
	}
}
