//go:build integration && linux

package testbed

import (
	"io"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"
)

// waitLimit is how long anything is waited for. It only keeps a broken test from hanging.
const waitLimit = 3 * time.Minute

// Process is a running program. It is killed when its test ends, and its output shown if that failed.
type Process struct {
	t              *testing.T
	command        *exec.Cmd
	stdout, output Transcript
	exited         chan struct{}
}

// Start starts a command.
func Start(t *testing.T, command *exec.Cmd) *Process {
	t.Helper()
	p := &Process{t: t, command: command, exited: make(chan struct{})}
	command.Stdout = io.MultiWriter(&p.stdout, &p.output)
	if command.Stderr == nil {
		command.Stderr = &p.output
	}
	if command.SysProcAttr == nil {
		command.SysProcAttr = &syscall.SysProcAttr{}
	}
	command.SysProcAttr.Pdeathsig = syscall.SIGKILL // a test that times out runs no cleanup
	Must(t, command.Start())
	go func() {
		defer close(p.exited)
		_ = command.Wait() // Wait returns the exit code
	}()
	t.Cleanup(func() {
		p.Kill()
		if t.Failed() {
			output := p.Output()
			t.Logf("%s %d ends with:\n%s", filepath.Base(command.Path), command.Process.Pid, output[max(0, len(output)-4000):])
		}
	})
	return p
}

// Output returns all that the process has printed so far, on both streams.
func (p *Process) Output() string { return p.output.String() }

// Count returns how often the process has printed a text.
func (p *Process) Count(text string) int { return strings.Count(p.Output(), text) }

// Said reports whether the process has printed a text.
func (p *Process) Said(text string) bool { return p.Count(text) > 0 }

// Await waits until the process prints a text.
func (p *Process) Await(text string) {
	p.t.Helper()
	Until(p.t, text, func() bool { return !p.Running() || p.Said(text) })
	if !p.Said(text) {
		p.t.Fatalf("%s exited without saying %q", filepath.Base(p.command.Path), text)
	}
}

// Running reports whether the process has yet to exit.
func (p *Process) Running() bool {
	select {
	case <-p.exited:
		return false
	default:
		return true
	}
}

// Signal does nothing to a process that has exited.
func (p *Process) Signal(signal syscall.Signal) { _ = p.command.Process.Signal(signal) }

// Kill is kill -9.
func (p *Process) Kill() {
	p.Signal(syscall.SIGKILL)
	<-p.exited
}

// Wait returns the exit code, or -1 if a signal killed the process.
func (p *Process) Wait() int {
	p.t.Helper()
	select {
	case <-p.exited:
	case <-time.After(waitLimit):
		p.t.Fatalf("%s has not exited after %s", filepath.Base(p.command.Path), waitLimit)
	}
	return p.command.ProcessState.ExitCode()
}

// WantExit waits for the process, and checks its exit code and that it printed each text.
func (p *Process) WantExit(code int, texts ...string) {
	p.t.Helper()
	if got := p.Wait(); got != code {
		p.t.Fatalf("%s exited with %d, want %d", filepath.Base(p.command.Path), got, code)
	}
	for _, text := range texts {
		if !p.Said(text) {
			p.t.Errorf("%s did not say %q", filepath.Base(p.command.Path), text)
		}
	}
}

// Until waits for a condition.
func Until(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(waitLimit); !holds(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("waited %s for %q", waitLimit, what)
		}
	}
}
