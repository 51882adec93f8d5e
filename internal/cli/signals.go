package cli

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/carbonload/carbonload/internal/failure"
)

// OnSignals stops a program in steps, from now until it exits. Each Ctrl-C or SIGTERM takes the next step,
// and one more after the last kills the process.
//
// SIGHUP takes the first step, however often it comes: a terminal that closes sends it twice, and systemd
// may send it along with SIGTERM. If the process was started with SIGHUP ignored, as by nohup, it stays so.
func OnSignals(first context.CancelCauseFunc, later ...context.CancelCauseFunc) {
	steps := append([]context.CancelCauseFunc{first}, later...)
	stops := make(chan os.Signal, len(steps))
	signal.Notify(stops, os.Interrupt, syscall.SIGTERM)
	go func() {
		defer signal.Stop(stops)
		for _, step := range steps {
			step(failure.Interrupted.Mark(signalError{<-stops}))
		}
	}()
	if !signal.Ignored(syscall.SIGHUP) {
		hangups := make(chan os.Signal, 1)
		signal.Notify(hangups, syscall.SIGHUP)
		go func() { first(failure.Interrupted.Mark(signalError{<-hangups})) }()
	}
}

// signalError is the cause of a context that a signal ended.
type signalError struct{ signal os.Signal }

func (e signalError) Error() string { return e.signal.String() + " signal received" }

func (signalError) Unwrap() error { return context.Canceled }

// surviveClosedPipes makes a write to a closed stdout or stderr fail like any other write.
// By default it kills the process, which then neither cleans up nor says what it has done.
func surviveClosedPipes() { signal.Ignore(syscall.SIGPIPE) }
