//go:build bench

package cli_test

import (
	"errors"
	"fmt"
	"io"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"go.yaml.in/yaml/v3"
)

// workloads are Deployments that each wait for the one before, mount a ConfigMap and read a Dataset.
// Every tenth has a mount clash.
func workloads(n int) string {
	const deployment = `---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: app-%[1]d
  labels:
    app: app-%[1]d
  annotations:
    sluice.dev/after: %[2]s
    sluice.dev/reads: data-%[3]d
spec:
  replicas: 2
  selector:
    matchLabels:
      app: app-%[1]d
  template:
    metadata:
      labels:
        app: app-%[1]d
    spec:
      containers:
        - name: app
          image: example.com/app:1.2.3
          ports:
            - containerPort: 8080
          env:
            - name: LEVEL
              valueFrom:
                configMapKeyRef:
                  name: conf-%[3]d
                  key: level
          resources:
            requests:
              cpu: 100m
              memory: 64Mi
          volumeMounts:
            - name: conf
              mountPath: /etc/app
            - name: data
              mountPath: %[4]s
              readOnly: true
      volumes:
        - name: conf
          configMap:
            name: conf-%[3]d
        - name: data
          persistentVolumeClaim:
            claimName: data-%[3]d
`
	const sources = `---
{apiVersion: v1, kind: ConfigMap, metadata: {name: conf-%[1]d}, data: {level: info}}
---
{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data-%[1]d}}
---
{apiVersion: sluice.dev/v1alpha1, kind: Dataset, metadata: {name: data-%[1]d}, spec: {claimName: data-%[1]d}}
`
	var text strings.Builder
	for i, before := 0, "configmap/conf-0"; i < n; i, before = i+1, fmt.Sprint("deployment/app-", i) {
		path := "/data"
		if i%10 == 0 {
			path = "/etc/app/"
			fmt.Fprintf(&text, sources, i/10)
		}
		fmt.Fprintf(&text, deployment, i, before, i/10, path)
	}
	return text.String()
}

// BenchmarkCheck sets check against one YAML decoder alone, which keeps nothing, and against a tenth of the input.
func BenchmarkCheck(b *testing.B) {
	small, large := workloads(1000), workloads(10000)
	checkOf := func(text string, errs int) func() {
		return func() {
			if got := sluice(b, text, "check", "-f", "-"); !strings.HasSuffix(got.Stdout, fmt.Sprintf(": %d errors, 0 warnings\n", errs)) {
				b.Fatalf("%.2000s%s", got.Stdout, got.Stderr)
			}
		}
	}
	parse := func() {
		for decoder := yaml.NewDecoder(strings.NewReader(large)); ; {
			if err := decoder.Decode(&yaml.Node{}); errors.Is(err, io.EOF) {
				return
			} else if err != nil {
				b.Fatal(err)
			}
		}
	}
	// The three take turns, so that a change in the machine's load reaches each.
	const rounds = 5
	var times [3][]float64
	for b.Loop() {
		for range rounds {
			for i, run := range []func(){parse, checkOf(large, 1000), checkOf(small, 100)} {
				runtime.GC()
				start := time.Now()
				run()
				times[i] = append(times[i], time.Since(start).Seconds())
			}
		}
	}
	parsing, checking, tenth := slices.Min(times[0]), slices.Min(times[1]), slices.Min(times[2])
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(checking, "s/10k")
	b.ReportMetric(checking/parsing, "check/parse")
	b.ReportMetric(checking/tenth, "10k/1k")
}

// BenchmarkCheckCycle fails if one cycle through 5,000 workloads takes more than 12 times as long as one through 500.
func BenchmarkCheckCycle(b *testing.B) {
	// Each turn checks 5,000 workloads of either size, so that a change in the machine's load reaches both alike.
	seconds := func(size int) func() float64 {
		text := strings.Replace(workloads(size), "after: configmap/conf-0", fmt.Sprint("after: deployment/app-", size-1), 1)
		return func() float64 {
			var total time.Duration
			for range 5000 / size {
				runtime.GC()
				start := time.Now()
				got := sluice(b, text, "check", "-f", "-")
				if total += time.Since(start); strings.Count(got.Stdout, "[dependency-cycle]") != size {
					b.Fatalf("%.2000s%s", got.Stdout, got.Stderr)
				}
			}
			return total.Seconds() / float64(5000/size)
		}
	}
	const rounds, target = 7, 12
	small, large := seconds(500), seconds(5000)
	var ratios, times []float64
	for b.Loop() {
		for range rounds {
			long := large()
			ratios, times = append(ratios, long/small()), append(times, long)
		}
	}
	slices.Sort(ratios)
	median := ratios[len(ratios)/2]
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(slices.Min(times), "s/5k")
	b.ReportMetric(median, "5k/500")
	if median > target {
		b.Errorf("a cycle of 5,000 took %.1f times as long as one of 500, and the target is at most %d", median, target)
	}
}

// BenchmarkCheckServices fails if 5,000 pairs of a Deployment and a Service take more than 12 times as long as 500.
func BenchmarkCheckServices(b *testing.B) {
	const pair = `---
{apiVersion: apps/v1, kind: Deployment, metadata: {name: app-%[1]d}, spec: {template: {metadata: {labels: {release: shop, app: app-%[1]d}},
  spec: {containers: [{name: c, image: i, ports: [{name: http, containerPort: 80}]}]}}}}
---
{apiVersion: v1, kind: Service, metadata: {name: app-%[1]d}, spec: {selector: {release: shop, app: %[2]s-%[1]d}, ports: [{port: 80}]}}
`
	for name, selected := range map[string]string{"sound": "app", "broken": "other"} {
		seconds := func(pairs int) float64 {
			var text strings.Builder
			for i := range pairs {
				fmt.Fprintf(&text, pair, i, selected)
			}
			var times []float64
			for range 5 {
				runtime.GC()
				start := time.Now()
				got := sluice(b, text.String(), "check", "-f", "-")
				times = append(times, time.Since(start).Seconds())
				if found := strings.Count(got.Stdout, "[service-unmatched]"); got.Code != 0 || (found == pairs) != (name == "broken") {
					b.Fatalf("%.2000s%s", got.Stdout, got.Stderr)
				}
			}
			return slices.Min(times)
		}
		large := seconds(5000)
		ratio := large / seconds(500)
		b.ReportMetric(0, "ns/op")
		b.ReportMetric(large, name+"-s/5k")
		if b.ReportMetric(ratio, name+"-5k/500"); ratio > 12 {
			b.Errorf("5,000 %s pairs took %.1f times as long as 500, and the target is at most 12", name, ratio)
		}
	}
}
