package loaddir

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"sync"
	"syscall"
)

// process identifies a process among all that ever ran. On a system without /proc, the
// machine is known only by its host name, and a later process with the same id passes for it.
type process struct {
	// machine stands for the set of processes within which pid means something.
	machine string
	pid     int
	started string
}

var thisProcess = sync.OnceValue(func() process {
	// What cannot be read stays empty, for every process on the machine.
	host, _ := os.Hostname()
	boot, _ := os.ReadFile("/proc/sys/kernel/random/boot_id")
	namespace, _ := os.Readlink("/proc/self/ns/pid")
	machine := sha256.Sum256(fmt.Append(nil, host, boot, namespace))
	_, started := statusOf(os.Getpid())
	return process{fmt.Sprintf("%x", machine[:8]), os.Getpid(), started}
})

func (p process) String() string { return fmt.Sprintf("%s-%d-%s", p.machine, p.pid, p.started) }

func parseProcess(name string) (process, bool) {
	parts := strings.Split(name, "-")
	if len(parts) != 3 {
		return process{}, false
	}
	pid, err := strconv.Atoi(parts[1])
	return process{parts[0], pid, parts[2]}, err == nil && pid > 0
}

func (p process) isLocal() bool { return p.machine == thisProcess().machine }

// exists reports whether a local process has not ended. It may be stopped.
func (p process) exists() bool {
	if state, started := statusOf(p.pid); started != "" {
		return started == p.started && state != "Z" // A zombie has ended, and only waits for its parent.
	}
	found, err := os.FindProcess(p.pid)
	if err != nil {
		return false
	}
	defer found.Release()                                                 //nolint:errcheck // It only frees a handle.
	return !errors.Is(found.Signal(syscall.Signal(0)), os.ErrProcessDone) // Signal 0 is not delivered.
}

// isStopped reports whether a local process is known to be frozen by a signal.
func (p process) isStopped() bool {
	state, _ := statusOf(p.pid)
	return state == "T"
}

// statusOf returns a process's state and start time from /proc, or nothing.
func statusOf(pid int) (state, started string) {
	data, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	// The fields follow the command's name, which is in parentheses and may hold anything.
	fields := strings.Fields(string(data[strings.LastIndexByte(string(data), ')')+1:]))
	const stateField, startedField = 0, 19
	if len(fields) <= startedField {
		return "", ""
	}
	return fields[stateField], fields[startedField]
}
