package graph_test

import (
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/sluice-gate/sluice/internal/graph"
	"github.com/sluice-gate/sluice/test/fixture"
)

const none = 1000

// distances is Floyd-Warshall: the length of the shortest walk of at least one edge between each two nodes.
func distances(edges [][]int) [][]int {
	d := make([][]int, len(edges))
	for i := range d {
		d[i] = slices.Repeat([]int{none}, len(edges))
		for _, j := range edges[i] {
			d[i][j] = 1
		}
	}
	for k := range d {
		for i := range d {
			for j := range d {
				d[i][j] = min(d[i][j], d[i][k]+d[k][j])
			}
		}
	}
	return d
}

func TestCycleFindersAgreeWithANaiveOne(t *testing.T) {
	fixture.Seed(t)
	rapid.Check(t, func(t *rapid.T) {
		n := rapid.IntRange(1, 9).Draw(t, "nodes")
		edges := rapid.SliceOfN(rapid.SliceOfN(rapid.IntRange(0, n-1), 0, 3), n, n).Draw(t, "edges")
		next := func(i int) []int { return edges[i] }
		d := distances(edges)
		nodes := make([]int, n)
		for i := range nodes {
			nodes[i] = i
		}
		component := graph.Cyclic(nodes, next)
		for origin := range n {
			for other := range n {
				together := component[origin] != 0 && component[origin] == component[other]
				if want := d[origin][other] < none && d[other][origin] < none; together != want {
					t.Fatalf("%d and %d share a cycle: got %v, want %v", origin, other, together, want)
				}
			}
			cycles := graph.Cycles(origin, edges[origin], next)
			for _, first := range edges[origin] {
				want := 2
				if first != origin {
					want += d[first][origin]
				}
				path := cycles[first]
				if want > none && path == nil {
					continue
				}
				if len(path) != want || path[0] != origin || path[1] != first || path[want-1] != origin {
					t.Fatalf("from %d through %d: got %v, want %d steps", origin, first, path, want)
				}
				for i := range want - 1 {
					if !slices.Contains(edges[path[i]], path[i+1]) {
						t.Fatalf("%v is not a path", path)
					}
				}
			}
		}
	})
}
