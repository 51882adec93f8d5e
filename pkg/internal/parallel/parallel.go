// Package parallel runs work on other goroutines, and repeats a panic in it on the goroutine
// that waits for the work. There the caller can recover, where otherwise the process would end.
// It also holds the CPU tokens that all the process's merging, encoding and compressing share.
package parallel

import (
	"cmp"
	"fmt"
	"runtime/debug"
)

// Job is work that runs on a goroutine of its own.
type Job struct {
	done     chan struct{}
	err      error
	panicked *carriedPanic
}

// carriedPanic is a panic with the stack on which it began.
type carriedPanic struct {
	value any
	stack []byte
}

func (p *carriedPanic) Error() string { return fmt.Sprintf("%v\n\n%s", p.value, p.stack) }

// Unwrap returns the panic's value if that is an error.
func (p *carriedPanic) Unwrap() error {
	err, _ := p.value.(error)
	return err
}

// Start starts work in the background.
func Start(work func() error) *Job {
	job := &Job{done: make(chan struct{})}
	go func() {
		defer close(job.done)
		job.panicked, job.err = catch(work)
	}()
	return job
}

func catch(work func() error) (panicked *carriedPanic, err error) {
	defer func() {
		switch value := recover().(type) {
		case nil:
		case *carriedPanic:
			panicked = value
		default:
			panicked = &carriedPanic{value, debug.Stack()}
		}
	}()
	return nil, work()
}

// Wait returns the work's error once it has ended. If the work panicked, so does Wait,
// with an error whose text is the panic's value, a blank line, and the work's stack.
func (j *Job) Wait() error {
	<-j.done
	if j.panicked != nil {
		panic(j.panicked)
	}
	return j.err
}

// Run calls work(0) on this goroutine and work(1) to work(n-1) on others, and returns the
// first error. It neither returns nor panics before all the calls have ended.
func Run(n int, work func(i int) error) error {
	var others []*Job
	defer func() {
		for _, job := range others {
			<-job.done
		}
	}()
	for i := 1; i < n; i++ {
		others = append(others, Start(func() error { return work(i) }))
	}
	err := work(0)
	for _, job := range others {
		err = cmp.Or(err, job.Wait())
	}
	return err
}
