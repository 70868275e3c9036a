package manager

import (
	"fmt"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"strconv"
)

// MemoryLimitVariable names the environment variable that has the container's memory limit in bytes, from the downward API.
const MemoryLimitVariable = "MEMORY_LIMIT"

// LimitMemory has the garbage collector work harder before the container reaches its limit. GOMEMLIMIT, if set, stands.
func LimitMemory(getenv func(string) string) error {
	written := getenv(MemoryLimitVariable)
	if written == "" || getenv("GOMEMLIMIT") != "" {
		return nil
	}
	limit, err := strconv.ParseInt(written, 10, 64)
	if err != nil || limit <= 0 {
		return fmt.Errorf("%s is %q, but must be a number of bytes", MemoryLimitVariable, written)
	}
	// The rest is for what the Go runtime does not count, such as the program's own code.
	debug.SetMemoryLimit(limit / 10 * 9)
	return nil
}

// Between two collections the heap may grow by leastGrowth percent, or to smallHeap if that is more. Go's own rule, to double it,
// wastes memory on large caches, and time on collecting a small heap often.
const (
	leastGrowth = 50
	smallHeap   = 21 << 20
)

func growthOf(liveHeap uint64) int {
	return max(int(100*smallHeap/max(liveHeap, 4<<20))-100, leastGrowth)
}

// PaceCollector sets the growth of the heap anew after each collection.
func PaceCollector() {
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	debug.SetGCPercent(growthOf(live[0].Value.Uint64()))
	// The next collection finds this new object unreachable, and so calls back.
	runtime.AddCleanup(new([32]byte), func(struct{}) { PaceCollector() }, struct{}{})
}
