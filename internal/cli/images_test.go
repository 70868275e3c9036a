package cli_test

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sluice-gate/sluice/internal/cli"
	"github.com/sluice-gate/sluice/test/fixture"
	"github.com/sluice-gate/sluice/test/registries"
)

func TestCheckAsksRegistriesOnlyWithImagesAndWithTheUsersLogin(t *testing.T) {
	r := registries.Start(t)
	r.Push("web:1.0", registries.Image{})
	r.Intercept(registries.Login("me", "secret"))
	check := func(args ...string) string {
		var out bytes.Buffer
		input := strings.NewReader(fixture.Workload{Kind: "Job", Name: "w", Image: r.Host + "/web:1.1"}.String())
		cli.Run(t.Context(), append([]string{"kubectl-sluice", "check", "-f", "-"}, args...), input, &out, &out)
		return out.String()
	}
	want := func(got, part string) {
		t.Helper()
		if !strings.Contains(got, part) {
			t.Errorf("got %q, want it to have %q", got, part)
		}
	}
	docker := t.TempDir()
	t.Setenv("DOCKER_CONFIG", docker)
	want(check(), "0 errors, 0 warnings\n")
	want(check("--registry-ca", r.CAFile), "need --images or --live")
	want(check("--images", "--rule=image-unusable=off"), "0 errors, 0 warnings\n")
	want(check("--images", "--registry-ca", os.DevNull), "the file has no certificate")
	if got := r.Requests(""); len(got) > 0 {
		t.Errorf("the registry got %q", got)
	}
	want(check("--images", "--registry-ca", r.CAFile), "0 warnings; not checked: images of "+r.Host+
		", for lack of an answer, a trusted certificate, a login or the repository")

	login := fmt.Appendf(nil, `{"auths": {%q: {"auth": %q}}}`, r.Host, base64.StdEncoding.EncodeToString([]byte("me:secret")))
	if err := os.WriteFile(filepath.Join(docker, "config.json"), login, 0o600); err != nil {
		t.Fatal(err)
	}
	want(check("--images", "--registry-ca", r.CAFile), "warning: job/w: [image-unusable] spec.template.spec.containers[0].image: ")
}
