package validate_test

import (
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/sluice-gate/sluice/internal/validate"
	"github.com/sluice-gate/sluice/test/fixture"
)

type (
	manifest = fixture.Workload

	// example is an object, what is around it, and all that Sluice should say. A denial starts with "!".
	example struct {
		object, old, around string
		mode                validate.Mode
		dryRun, admission   bool
		rules               validate.Levels
		want                []string
		// age is that of the objects which have no creationTimestamp.
		age time.Duration
	}
)

func (e example) verdict(t fixture.T) validate.Verdict {
	if e.mode == "" {
		e.mode = validate.Enforce
	}
	c := in(e.mode)
	c.Policy.Rules, c.DryRun, c.Now = e.rules, e.dryRun, time.Time{}.Add(e.age)
	if e.admission {
		c.Origin = validate.Admission
	} else if e.old == "" && strings.Contains(e.object, "resourceVersion") {
		c.Origin = validate.Stored
	}
	return validate.Judge(fixture.View(t, e.object), fixture.View(t, e.old), c, fixture.Snapshot(t, e.around))
}

// in returns the conditions for a manifest.
func in(mode validate.Mode) validate.Conditions {
	return validate.Conditions{Policy: validate.Policy{Mode: mode}, Reader: validate.OwnRights}
}

// spelt returns the denials, then the warnings.
func spelt(v validate.Verdict, spell func(validate.Finding) string) (lines []string) {
	for _, f := range v.Denied {
		lines = append(lines, "!"+spell(f))
	}
	for _, f := range v.Warned {
		lines = append(lines, spell(f))
	}
	return lines
}

// expect holds each finding against the start of its text.
func expect(t *testing.T, examples map[string]example) {
	t.Helper()
	for name, e := range examples {
		t.Run(name, func(t *testing.T) {
			got := spelt(e.verdict(t), validate.Finding.String)
			for i := range min(len(got), len(e.want)) {
				if strings.HasPrefix(got[i], e.want[i]) {
					got[i] = e.want[i]
				}
			}
			if !slices.Equal(e.want, got) {
				t.Errorf("want %q\ngot  %q", e.want, got)
			}
		})
	}
}

func say(findings ...string) []string { return findings }

// faulty has an error, an absent reference and a warning.
func faulty(annotations string) string {
	return manifest{
		Kind: "Job", Name: "w", Annotations: "after: job/absent;" + annotations, Spec: "activeDeadlineSeconds: 9",
		PodSpec:   "volumes: [{name: x, emptyDir: {}}, {name: z, emptyDir: {}}]",
		Container: "volumeMounts: [{name: x, mountPath: /c}, {name: z, mountPath: /c/}]",
	}.String()
}

func TestModes(t *testing.T) {
	const broken, absent, risky = "[mount-repeated]", "[dependency-missing]", "[hold-risk]"
	expect(t, map[string]example{
		"disabled":            {object: faulty(""), mode: validate.Disabled},
		"warn":                {object: faulty(""), mode: validate.Warn, want: say(broken, absent, risky)},
		"enforce":             {object: faulty(""), want: say("!"+broken, absent, risky)},
		"strict":              {object: faulty(""), mode: validate.Strict, want: say("!"+broken, "!"+absent, risky)},
		"strict dry run":      {object: faulty(""), mode: validate.Strict, dryRun: true, want: say("!"+broken, absent, risky)},
		"invalid in disabled": {object: faulty("afer: x"), mode: validate.Disabled, want: say("![invalid]")},
		"old findings warn":   {object: faulty(""), old: faulty(""), mode: validate.Strict, want: say(broken, absent, risky, risky)},
		"being deleted":       {object: strings.Replace(faulty("afer: x"), "name: w", "name: w, deletionTimestamp: 2026-01-01T00:00:00Z", 1)},
	})
}

func TestWaivers(t *testing.T) {
	expect(t, map[string]example{
		"two rules":   {object: faulty("ignore: mount-repeated, hold-risk"), want: say("[dependency-missing]")},
		"not invalid": {object: fixture.Of("Job", "w", "after: x; ignore: invalid"), want: say("![invalid]")},
		"not a manual lock": {
			object: fixture.Of("Job", "w", "writes: d; ignore: dataset-locked"), around: fixture.Dataset("d", "spec: {manualLock: {}}"),
			want: say("![dataset-locked]"),
		},
		"a queue's warning": {
			object: fixture.Of("Job", "w", "writes: d; ignore: dataset-locked"), around: fixture.Dataset("d", heldBy("Job", "Write")),
		},
	})
}

func TestFailedLookUpsGiveOneWarning(t *testing.T) {
	s := fixture.Snapshot(t)
	s.Fail(errors.New("first"))
	s.Fail(errors.New("second"))
	v := validate.Judge(fixture.View(t, fixture.Of("Job", "w", "")), nil, in(validate.Strict), s)
	want := say("[unchecked] metadata.name: first (and 1 more); what depends on it was not checked, so try again")
	if diff := cmp.Diff(want, spelt(v, validate.Finding.String)); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestFindingsDoNotDependOnListOrder(t *testing.T) {
	fixture.Seed(t)
	mount := rapid.Custom(func(t *rapid.T) string {
		return rapid.SampledFrom([]string{"a", "b", "s", "tmp", "tmp:ro", "both", "items", "host", "absent"}).Draw(t, "volume") + " " +
			rapid.SampledFrom([]string{"/c", "/c/", "c", "/c/d", "/c/a.conf", "/c/dir/x", "/c/d/e", "/etc", "/e"}).Draw(t, "path") + " " +
			rapid.SampledFrom([]string{"", "", "a.conf", "b.conf", "dir", "nope"}).Draw(t, "subPath")
	})
	target := rapid.SampledFrom([]string{"job/loop", "job/absent", "job/w", "bad", "cm/a"})
	findings := 0
	rapid.Check(t, func(t *rapid.T) {
		judge := func(mounts, after []string) []string {
			w := mounting(mounts...)
			w.Annotations = "after: " + strings.Join(after, ",")
			v := example{object: w.String(), around: configs + fixture.Of("Job", "loop", "after: job/w")}.verdict(t)
			return spelt(v, func(f validate.Finding) string { return f.Rule + " " + f.Subject })
		}
		mounts, after := rapid.SliceOfN(mount, 0, 5).Draw(t, "mounts"), rapid.SliceOfN(target, 0, 4).Draw(t, "after")
		want := judge(mounts, after)
		findings += len(want)
		got := judge(rapid.Permutation(mounts).Draw(t, "mounts again"), rapid.Permutation(after).Draw(t, "after again"))
		if !slices.Equal(want, got) {
			t.Fatal(cmp.Diff(want, got))
		}
	})
	if findings == 0 {
		t.Error("no example had a finding")
	}
}

func TestManyVolumesOfManyKeysTakeBoundedMemory(t *testing.T) {
	var keys, volumes, mounts []string
	for i := range 10000 {
		keys = append(keys, fmt.Sprint("k", i))
	}
	for i := range 1000 {
		volumes, mounts = append(volumes, fmt.Sprintf("{name: v%d, configMap: {name: big}}", i)),
			append(mounts, fmt.Sprintf("v%[1]d /m%[1]d k9999", i))
	}
	w := fixture.View(t, manifest{
		Kind: "Pod", Name: "w", PodSpec: "volumes: [" + strings.Join(volumes, ",") + "]", Container: mountList(mounts...),
	}.String())
	s := fixture.Snapshot(t, fixture.ConfigMap("big", keys...))
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	v := validate.Judge(w, nil, in(validate.Strict), s)
	runtime.ReadMemStats(&after)
	if mib := (after.TotalAlloc - before.TotalAlloc) >> 20; mib > 16 || len(v.Denied)+len(v.Warned) > 0 {
		t.Errorf("allocated %d MiB, and found %v", mib, v)
	}
}

func TestHugeInputGetsAShortAnswer(t *testing.T) {
	var chain strings.Builder
	for i := range 10000 {
		fmt.Fprintf(&chain, "\n---\n"+
			`{"apiVersion":"batch/v1","kind":"Job","metadata":{"name":"j%d","annotations":{"sluice.dev/after":"job/j%d"}}}`, i+1, (i+2)%10001)
	}
	deep := strings.Repeat("/d", 100000)
	expect(t, map[string]example{
		"a ring of 10,000": {object: fixture.Of("Job", "j0", "after: job/j1"), around: chain.String(), want: say(
			"![dependency-cycle] metadata.annotations[sluice.dev/after]: " +
				"job/j0 -> job/j1 -> job/j2 -> job/j3 -> job/j4 -> job/j5 -> job/j6 -> job/j7 -> " +
				"(9990 more) -> job/j9998 -> job/j9999 -> job/j10000 -> job/j0 is a cycle")},
		"a deep path": {object: mounting("a /d", "tmp "+deep, "tmp /e "+deep[1:]).String(), around: configs},
	})
}
