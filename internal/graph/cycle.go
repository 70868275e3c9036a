// Package graph finds cycles and wait chains.
package graph

import "slices"

// Cycles finds the cycles through origin. For each of origin's own edges that is part of one, it returns the
// shortest path that starts with origin and that edge, and ends with origin. It asks next once for each other
// node that it reaches, and takes time linear in their edges.
func Cycles[N comparable](origin N, edges []N, next func(N) []N) map[N][]N {
	if len(edges) == 0 {
		return nil
	}
	// Walk forward to learn the edges, then backward from origin to learn each node's way home.
	from := map[N][]N{}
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
			from[n] = append(from[n], queue[i])
			visit(n)
		}
	}
	home := map[N]N{}
	for queue = []N{origin}; len(queue) > 0; queue = queue[1:] {
		for _, n := range from[queue[0]] {
			if _, ok := home[n]; !ok {
				home[n] = queue[0]
				queue = append(queue, n)
			}
		}
	}
	cycles := map[N][]N{}
	for _, first := range edges {
		if _, ok := home[first]; !ok && first != origin {
			continue
		}
		path := []N{origin, first}
		for n := first; n != origin; n = home[n] {
			path = append(path, home[n])
		}
		cycles[first] = path
	}
	return cycles
}

// Cyclic returns the nodes that lie on a cycle, among those that the roots reach, in linear time.
// Two nodes have the same number if each reaches the other.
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
		loops := len(stack)-base > 1 || slices.Contains(edges, n)
		for _, m := range stack[base:] {
			onStack[m] = false
			if loops {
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
