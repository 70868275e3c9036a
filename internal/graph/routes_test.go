package graph_test

import (
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/sluice-gate/sluice/internal/graph"
	"github.com/sluice-gate/sluice/test/fixture"
)

func TestRoutesLeadThroughEveryEdgeOfACycle(t *testing.T) {
	fixture.Seed(t)
	rapid.Check(t, func(t *rapid.T) {
		nodes := []int{0, 1, 2, 3, 4, 5, 6, 7}
		edges := rapid.SliceOfN(rapid.SliceOfN(rapid.SampledFrom(nodes), 0, 2), len(nodes), len(nodes)).Draw(t, "edges")
		next := func(n int) []int { return edges[n] }
		routes := graph.NewRoutes(nodes, next)
		for _, from := range nodes {
			cycles := graph.Cycles(from, edges[from], next)
			for _, to := range edges[from] {
				length, at := routes.Through(from, to)
				if (length > 0) != (cycles[to] != nil) || length > 0 && (at(0) != from || at(1) != to || at(length-1) != from) {
					t.Fatalf("%d -> %d has the cycle %v, but a route of %d nodes", from, to, cycles[to], length)
				}
				for i := 1; i < length; i++ {
					if !slices.Contains(edges[at(i-1)], at(i)) {
						t.Fatalf("the route through %d -> %d takes %d -> %d, which is no edge", from, to, at(i-1), at(i))
					}
				}
			}
		}
	})
}
