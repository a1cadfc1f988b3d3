// Package parallel shares numbered chunks of work among goroutines, without
// allocating and without leaving any goroutine behind.
package parallel

import (
	"runtime"
	"sync"
	"sync/atomic"
)

// share is the nanoseconds of work that pay for starting one more worker.
const share = 60_000

// Workers returns how many workers it pays to have for so many nanoseconds of work, up
// to a limit for which 0 stands for GOMAXPROCS.
func Workers(nanoseconds float64, limit int) int {
	if nanoseconds < 2*share || limit == 1 {
		return 1
	}
	if limit == 0 {
		limit = runtime.GOMAXPROCS(0)
	}
	return int(min(nanoseconds/share, float64(limit)))
}

// Task is work in chunks that are independent of each other.
type Task interface{ Do(chunk int) }

type team struct {
	task    Task
	chunks  int64
	next    atomic.Int64
	helpers sync.WaitGroup
	failure atomic.Pointer[any]
	// help is made once, since a go statement with a receiver allocates.
	help func()
}

var teams sync.Pool

// Run does every chunk, on the caller's goroutine and workers − 1 others. If a
// chunk panics, so does Run, once all have stopped.
func Run(task Task, chunks, workers int) {
	t, _ := teams.Get().(*team)
	if t == nil {
		t = new(team)
		t.help = t.work
	}
	t.task, t.chunks = task, int64(chunks)
	t.next.Store(0)
	t.helpers.Add(workers)
	for range workers - 1 {
		go t.help()
	}
	t.work()
	t.helpers.Wait()
	if cause := t.failure.Load(); cause != nil {
		panic(*cause)
	}
	t.task = nil
	teams.Put(t)
}

func (t *team) work() {
	defer t.helpers.Done()
	defer func() {
		if cause := recover(); cause != nil {
			t.failure.CompareAndSwap(nil, new(cause))
			t.next.Store(t.chunks)
		}
	}()
	for chunk := t.next.Add(1) - 1; chunk < t.chunks; chunk = t.next.Add(1) - 1 {
		t.task.Do(int(chunk))
	}
}
