package layers

import (
	"os/exec"
	"strings"
	"testing"
)

// These libraries serve only the plugin. They would add to the memory of every replica.
func TestTheWebhookLinksNeitherKustomizeNorASchemaValidator(t *testing.T) {
	listed, err := exec.Command("go", "list", "-deps", "../../cmd/webhook").Output()
	if err != nil {
		t.Fatal(err)
	}
	for _, unwanted := range []string{"sigs.k8s.io/kustomize/", "k8s.io/apiextensions-apiserver/pkg/apiserver/", "github.com/google/cel-go/"} {
		if strings.Contains(string(listed), "\n"+unwanted) {
			t.Errorf("the webhook links %s", unwanted)
		}
	}
}
