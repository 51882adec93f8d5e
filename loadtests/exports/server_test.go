//go:build integration && linux

package exports_test

import (
	"bytes"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"github.com/carbonload/carbonload/loadtests/testbed"
)

// home is a private folder for a database, which listens only on a socket there.
type home struct {
	t    *testing.T
	path string
	// user is nil unless the test runs as root, which no database should.
	user *syscall.Credential
}

func newHome(t *testing.T) home {
	t.Helper()
	path, err := os.MkdirTemp("", "exports-") //nolint:usetesting // t.TempDir is out of another user's reach, and too long for a socket
	testbed.Must(t, err)
	t.Cleanup(func() { testbed.Must(t, os.RemoveAll(path)) })
	h := home{t: t, path: path}
	if os.Geteuid() == 0 {
		const nobody = 65534
		h.user = &syscall.Credential{Uid: nobody, Gid: nobody}
		testbed.Must(t, os.Chown(path, nobody, nobody))
	}
	return h
}

// command has none of the caller's settings, which could name another server.
func (h home) command(program string, args ...string) *exec.Cmd {
	command := exec.Command(program, args...)
	command.Dir, command.Env = h.path, []string{"PATH=/usr/bin:/usr/sbin:/bin", "HOME=" + h.path, "TMPDIR=" + h.path, "LC_ALL=C.UTF-8"}
	command.SysProcAttr = &syscall.SysProcAttr{Credential: h.user}
	return command
}

// run returns the output of a command, which must succeed.
func (h home) run(command *exec.Cmd, input string) []byte {
	h.t.Helper()
	var complaints bytes.Buffer
	command.Stdin, command.Stderr = strings.NewReader(input), &complaints
	output, err := command.Output()
	if err != nil {
		h.t.Fatalf("%s (.ci/install installs it): %v\n%.2000s\n%.2000s", command.Path, err, &complaints, output)
	}
	return output
}

// serve starts a server, waits until it says that it is ready, and stops it when the test ends.
func (h home) serve(command *exec.Cmd, ready string) {
	h.t.Helper()
	server := testbed.Start(h.t, command)
	h.t.Cleanup(func() {
		server.Signal(syscall.SIGQUIT) // unlike a kill, it ends the server's children too
		server.Wait()
	})
	server.Await(ready)
}
