package validate_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/sluice-gate/sluice/internal/snapshot"
	"github.com/sluice-gate/sluice/internal/validate"
	"github.com/sluice-gate/sluice/test/fixture"
)

const webImage = "registry.example.com/web:1.0"

func nodeOf(name, os, arch, status string) string {
	return fixture.Object("v1", "Node", name+", labels: {kubernetes.io/os: "+os+", kubernetes.io/arch: "+arch+"}", "status: {"+status+"}")
}

// judgeWith returns the findings, and whether the registry was asked.
func judgeWith(t *testing.T, image snapshot.Image, object, old, around string) (found []string, asked bool) {
	t.Helper()
	c := in(validate.Strict)
	c.Origin = validate.Admission
	c.Images = func(*corev1.Pod, string, time.Duration) func() snapshot.Image {
		asked = true
		return func() snapshot.Image { return image }
	}
	return spelt(validate.Judge(fixture.View(t, object), fixture.View(t, old), c, fixture.Snapshot(t, around)), validate.Finding.String), asked
}

func TestWhatAnImageLacks(t *testing.T) {
	built := func(arch ...string) (image snapshot.Image) {
		for _, each := range arch {
			image.State, image.Platforms = snapshot.ImageFound, append(image.Platforms, snapshot.Platform{OS: "linux", Architecture: each})
		}
		return image
	}
	with := func(user snapshot.ImageUser, hasCommand bool) snapshot.Image {
		return snapshot.Image{State: snapshot.ImageFound, Config: &snapshot.ImageConfig{User: user, HasCommand: hasCommand}}
	}
	absent := snapshot.Image{State: snapshot.ImageAbsent, NearestTag: "1.1"}
	amd, arm := nodeOf("a", "linux", "amd64", ""), nodeOf("b", "linux", "arm64", "")
	pulled := nodeOf("c", "linux", "amd64", "images: [{names: ["+webImage+"]}]")
	const nonRoot, platform = "securityContext: {runAsNonRoot: true}", "image: the image " + webImage + " is built for linux/"
	for name, c := range map[string]struct {
		image        snapshot.Image
		m            manifest
		around, want string
	}{
		"a tag": {absent, manifest{}, amd,
			`image: registry.example.com/web has no tag "1.0", so the image cannot be pulled; push that tag, or correct it (the nearest tag is ` +
				`1.1)`},
		"a tag that a node has":       {absent, manifest{}, pulled, ""},
		"but no node that it may use": {absent, manifest{PodSpec: "nodeSelector: {kubernetes.io/arch: arm64}"}, pulled + arm, "image: "},
		"a login": {snapshot.Image{State: snapshot.ImageRefused}, manifest{PodSpec: "imagePullSecrets: [{name: s}]"}, amd,
			"image: the registry refuses the login in secret/s for registry.example.com/web"},
		"no answer":           {snapshot.Image{}, manifest{}, amd, ""},
		"the nodes' platform": {built("arm64"), manifest{}, amd, platform + "arm64, but the nodes that the Pods may use run linux/amd64;"},
		"that of some": {built("amd64"), manifest{}, amd + arm,
			platform + "amd64, but some of the nodes that the Pods may use run linux/arm64; add the nodeSelector kubernetes.io/arch: amd64,"},
		"that of nodes it avoids": {built("amd64"), manifest{PodSpec: "nodeSelector: {kubernetes.io/arch: amd64}"}, amd + arm, ""},
		"Windows":                 {built("amd64"), manifest{}, amd + nodeOf("w", "windows", "amd64", ""), platform + "amd64, but some"},
		"no platform of an index": {built("amd64", "arm64"), manifest{}, amd + arm, ""},
		"32 bits":                 {built("386", "arm"), manifest{}, amd + arm, ""},
		"a user": {with(snapshot.RootUser, true), manifest{PodSpec: nonRoot}, amd, "securityContext.runAsUser: the image " +
			webImage + " runs as root"},
		"a number for its user": {with(snapshot.NamedUser, true), manifest{Container: nonRoot}, amd, "securityContext.runAsUser: the image " +
			webImage + " gives its user by name"},
		"a user that is set": {with(snapshot.RootUser, true), manifest{PodSpec: nonRoot, Container: "securityContext: {runAsUser: 1}"}, amd,
			""},
		"no need of a user": {with(snapshot.RootUser, true), manifest{PodSpec: nonRoot,
			Container: "securityContext: {runAsNonRoot: false}"}, amd, ""},
		"its own user":     {with(snapshot.NonRootUser, true), manifest{PodSpec: nonRoot}, amd, ""},
		"a command":        {with(snapshot.RootUser, false), manifest{}, amd, `command: neither container "app" nor its image`},
		"but for the args": {with(snapshot.RootUser, false), manifest{Container: "args: [sh]"}, amd, ""},
	} {
		c.m.Kind, c.m.Name, c.m.Image = "Deployment", "w", webImage
		got, _ := judgeWith(t, c.image, c.m.String(), "", c.around)
		if c.want == "" && len(got) > 0 ||
			c.want != "" && (len(got) != 1 || !strings.HasPrefix(got[0], "[image-unusable] spec.template.spec.containers[0]."+c.want)) {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestAnEventNamesNoTagOfAPrivateRepository(t *testing.T) {
	c := in(validate.Enforce)
	c.Origin, c.Reader = validate.Stored, nil
	c.Images = func(*corev1.Pod, string, time.Duration) func() snapshot.Image {
		return func() snapshot.Image { return snapshot.Image{State: snapshot.ImageAbsent, NearestTag: "hotfix"} }
	}
	for podSpec, want := range map[string]bool{"": true, "imagePullSecrets: [{name: s}]": false} {
		job := fixture.View(t, manifest{Kind: "Job", Name: "w", Image: webImage, PodSpec: podSpec}.String())
		got := spelt(validate.Judge(job, nil, c, fixture.Snapshot(t, fixture.Object("v1", "Secret", "s", ""))), validate.Finding.String)
		if len(got) != 1 || strings.Contains(got[0], "hotfix") != want {
			t.Errorf("with %q, got %q", podSpec, got)
		}
	}
}

func TestWhichImagesAreAskedFor(t *testing.T) {
	web := func(image, container string) string {
		return manifest{Kind: "Deployment", Name: "w", Image: image, Container: container}.String()
	}
	crio := nodeOf("a", "linux", "amd64", "nodeInfo: {containerRuntimeVersion: 'cri-o://1.34'}")
	for name, c := range map[string]struct {
		object, old, around string
		want                bool
	}{
		"a new workload":        {web(webImage, ""), "", "", true},
		"a new image":           {web(webImage, ""), web("a.example/b", ""), "", true},
		"another change":        {web(webImage, "env: [{name: A}]"), web(webImage, ""), "", false},
		"runAsNonRoot":          {web(webImage, "securityContext: {runAsNonRoot: true}"), web(webImage, ""), "", true},
		"the policy Never":      {strings.Replace(web(webImage, ""), "IfNotPresent", "Never", 1), "", "", false},
		"a short name on CRI-O": {web("nginx", ""), "", crio, false},
		"a whole name on CRI-O": {web(webImage, ""), "", crio, true},
		"a waiver": {manifest{Kind: "Job", Name: "w", Image: webImage, Annotations: "ignore: image-unusable"}.String(), "", "",
			false},
	} {
		if got, asked := judgeWith(t, snapshot.Image{}, c.object, c.old, c.around); asked != c.want || !slices.Equal(got, nil) {
			t.Errorf("%s: asked is %t, with the findings %q", name, asked, got)
		}
	}
}
