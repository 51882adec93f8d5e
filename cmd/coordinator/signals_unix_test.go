//go:build unix

package main

import (
	"bufio"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
)

const loadRows = "LOAD DATA INPATH 'in.csv' INTO TABLE t;"

// process is a coordinator in a folder of its own, which holds the table t and the file in.csv.
type process struct {
	t      *testing.T
	cmd    *exec.Cmd
	stderr strings.Builder
}

// newProcess prepares a run of a script. A wrapper is a program that starts the coordinator.
func newProcess(t *testing.T, script string, wrapper ...string) *process {
	arguments := slices.Concat(wrapper, []string{"coordinator", "run", "--scratch", "scratch", "-e", script})
	p := &process{t: t, cmd: exec.CommandContext(t.Context(), arguments[0], arguments[1:]...)}
	p.cmd.Dir, p.cmd.Stderr = t.TempDir(), &p.stderr
	check(t, os.WriteFile(filepath.Join(p.cmd.Dir, "in.csv"), []byte("k\n"+strings.Repeat("1234567890\n", 20_000)), 0o600))
	p.ask("CREATE TABLE t (k INT)")
	return p
}

// ask runs a statement in another process, and returns its JSON.
func (p *process) ask(sql string) string {
	other := exec.CommandContext(p.t.Context(), "coordinator", "run", "--json", "-e", sql)
	other.Dir = p.cmd.Dir
	output, err := other.Output()
	check(p.t, err)
	return string(output)
}

// wantEnd waits for the process, and checks its exit code, the end of its standard error and what it left behind.
func (p *process) wantEnd(code int, lastWords, rows string) {
	p.t.Helper()
	if err := p.cmd.Wait(); p.cmd.ProcessState.ExitCode() != code || !strings.HasSuffix(p.stderr.String(), lastWords) {
		p.t.Errorf("want exit code %d after %q, got %v after:\n%s", code, lastWords, err, &p.stderr)
	}
	if left, err := os.ReadDir(filepath.Join(p.cmd.Dir, "scratch")); err != nil || len(left) > 0 {
		p.t.Errorf("left in --scratch: %v, %v", left, err)
	}
	if got := p.ask("SELECT COUNT(*) FROM t"); !strings.Contains(got, "[["+rows+"]]") {
		p.t.Errorf("want %s rows, got %s", rows, got)
	}
}

// startUntilLoaded starts the process, and returns its standard output once the first load is reported there.
func (p *process) startUntilLoaded() io.Reader {
	stdout, err := p.cmd.StdoutPipe()
	check(p.t, err)
	check(p.t, p.cmd.Start())
	_, err = bufio.NewReader(stdout).ReadString('\n')
	check(p.t, err)
	return stdout
}

func pipeWithoutReader(t *testing.T) *os.File {
	reader, writer, err := os.Pipe()
	check(t, err)
	check(t, reader.Close())
	t.Cleanup(func() { writer.Close() })
	return writer
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestClosedStdoutEndsTheScript(t *testing.T) {
	p := newProcess(t, loadRows+loadRows)
	p.cmd.Stdout = pipeWithoutReader(t)
	check(t, p.cmd.Start())
	p.wantEnd(1, "broken pipe; statements committed: 1 (LOAD default.t)\n", "20000")
}

func TestClosedStderrDoesNotStopTheWork(t *testing.T) {
	p := newProcess(t, loadRows+loadRows)
	p.cmd.Stderr = pipeWithoutReader(t)
	check(t, p.cmd.Start())
	p.wantEnd(0, "", "40000")
}

func TestClosedStderrKeepsTheExitCode(t *testing.T) {
	p := newProcess(t, loadRows+"DESCRIBE missing")
	p.cmd.Stderr = pipeWithoutReader(t)
	check(t, p.cmd.Start())
	p.wantEnd(2, "", "20000")
}

// Between its loads this script prints more than a pipe holds, so it cannot end before the test has read it.
var longScript = loadRows + strings.Repeat("SELECT * FROM t;", 20) + loadRows

func TestSignalEndsTheScript(t *testing.T) {
	// A child inherits an ignored signal, as under nohup, but not a caught one.
	caught := make(chan os.Signal, 1)
	signal.Notify(caught, syscall.SIGHUP)
	defer signal.Stop(caught)

	for _, sent := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP} {
		t.Run(sent.String(), func(t *testing.T) {
			p := newProcess(t, longScript)
			stdout := p.startUntilLoaded()
			check(t, p.cmd.Process.Signal(sent))
			for buffer, err := make([]byte, 4096), error(nil); err == nil; _, err = stdout.Read(buffer) {
				if sent == syscall.SIGHUP { // A terminal that closes sends it more than once.
					check(t, p.cmd.Process.Signal(sent))
				}
			}
			p.wantEnd(1, sent.String()+" signal received; statements committed: 1 (LOAD default.t)\n", "20000")
		})
	}
}

func TestHangupUnderNohupIsIgnored(t *testing.T) {
	p := newProcess(t, longScript, "nohup")
	stdout := p.startUntilLoaded()
	check(t, p.cmd.Process.Signal(syscall.SIGHUP))
	_, err := io.Copy(io.Discard, stdout)
	check(t, err)
	p.wantEnd(0, "", "40000")
}
