// Package graph finds cycles in a directed graph, such as that of dependencies.
package graph

import "slices"

// Cycles finds the cycles through origin. edges are the nodes that origin points to, and next returns those of any other node.
// For each of edges that leads back to origin, the result has the shortest such path: {b: [a b c a]} for a -> b -> c -> a.
// It calls next once for each node that it reaches, and takes time linear in their edges.
func Cycles[N comparable](origin N, edges []N, next func(N) []N) map[N][]N {
	if len(edges) == 0 {
		return nil
	}
	// First walk forward from origin, and record which nodes point to each node.
	predecessors := map[N][]N{}
	seen := map[N]bool{origin: true}
	var queue []N
	visit := func(n N) {
		if !seen[n] {
			seen[n] = true
			queue = append(queue, n)
		}
	}
	for _, n := range edges {
		visit(n)
	}
	for i := 0; i < len(queue); i++ {
		for _, n := range next(queue[i]) {
			predecessors[n] = append(predecessors[n], queue[i])
			visit(n)
		}
	}
	// Then walk backward from origin, and record the next step of each node's shortest path to it.
	nextStep := map[N]N{}
	for queue = []N{origin}; len(queue) > 0; queue = queue[1:] {
		for _, n := range predecessors[queue[0]] {
			if _, ok := nextStep[n]; !ok {
				nextStep[n] = queue[0]
				queue = append(queue, n)
			}
		}
	}
	cycles := map[N][]N{}
	for _, first := range edges {
		if _, ok := nextStep[first]; !ok && first != origin {
			continue
		}
		path := []N{origin, first}
		for n := first; n != origin; n = nextStep[n] {
			path = append(path, nextStep[n])
		}
		cycles[first] = path
	}
	return cycles
}

// Cyclic finds, in linear time, the nodes that can be reached from roots and lie on a cycle. It maps each to the number of
// its strongly connected component, which is never 0: two nodes have the same number if each can be reached from the other.
func Cyclic[N comparable](roots []N, next func(N) []N) map[N]int {
	// Tarjan's algorithm.
	index, low, onStack, cyclic := map[N]int{}, map[N]int{}, map[N]bool{}, map[N]int{}
	var stack []N
	var visit func(n N)
	visit = func(n N) {
		index[n] = len(index) + 1
		low[n] = index[n]
		base := len(stack)
		stack, onStack[n] = append(stack, n), true
		edges := next(n)
		for _, m := range edges {
			if index[m] == 0 {
				visit(m)
			}
			if onStack[m] {
				low[n] = min(low[n], low[m])
			}
		}
		if low[n] != index[n] {
			return
		}
		isCycle := len(stack)-base > 1 || slices.Contains(edges, n)
		for _, m := range stack[base:] {
			onStack[m] = false
			if isCycle {
				cyclic[m] = index[n]
			}
		}
		stack = stack[:base]
	}
	for _, n := range roots {
		if index[n] == 0 {
			visit(n)
		}
	}
	return cyclic
}
