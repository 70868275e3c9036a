package lookup

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/sluice-gate/sluice/internal/ref"
)

// registryIndex files each node under the registries that it has pulled from.
const registryIndex = "registry"

func registriesOf(item any) (hosts []string, _ error) {
	node, ok := item.(*corev1.Node)
	if !ok {
		return nil, nil
	}
	for _, image := range node.Status.Images {
		for _, name := range image.Names {
			// An image with no host that was built or loaded on the node is listed as Docker Hub's, but with no digest.
			host, _, _ := strings.Cut(name, "/")
			if (host != "docker.io" || strings.Contains(name, "@")) && !slices.Contains(hosts, host) {
				hosts = append(hosts, host)
			}
		}
	}
	return hosts, nil
}

// PulledFrom reports whether some node lists an image of a registry.
func (c *Cluster) PulledFrom(host string) bool {
	return slices.Contains(c.informers[ref.Node].GetIndexer().ListIndexFuncValues(registryIndex), host)
}

// PulledFrom is Cluster.PulledFrom for the given nodes.
func PulledFrom(nodes []metav1.Object) func(host string) bool {
	all := map[string]bool{}
	for _, node := range nodes {
		hosts, _ := registriesOf(node)
		for _, host := range hosts {
			all[host] = true
		}
	}
	return func(host string) bool { return all[host] }
}
