//go:build integration && linux

package testbed

import (
	"encoding/json"
	"os/exec"
	"slices"
	"strings"
	"syscall"

	"github.com/carbonload/carbonload/internal/storage/storagetest"
)

// What a worker logs.
const (
	TaskStarted = "a task started"
	TaskEnded   = "a task ended"
)

// RunAgain is what a coordinator logs when a task's second attempt starts.
const RunAgain = "a task is being run again"

// Cluster is a warehouse, and the programs that share it.
type Cluster struct {
	// Folder is the warehouse.
	storagetest.Folder
	NATS *NATS
	// Env is added to the environment of coordinators and workers.
	Env     []string
	Workers []*Process
}

// New starts NATS and this many workers.
func New(warehouse storagetest.Folder, workers int) *Cluster {
	warehouse.T.Helper()
	c := Join(warehouse, StartNATS(warehouse.T, JetStream(warehouse.T)))
	for range workers {
		c.AddWorker()
	}
	return c
}

// Join returns a cluster that has no workers yet.
func Join(warehouse storagetest.Folder, nats *NATS) *Cluster {
	return &Cluster{Folder: warehouse, NATS: nats, Env: []string{"CARBONLOAD_NATS=" + nats.URL}}
}

func (c *Cluster) command(program string, args, flags []string) *exec.Cmd {
	command := Command(program, slices.Concat(args, []string{"--verbose"}, flags)...)
	command.Env = append(command.Env, c.Env...)
	return command
}

// WorkerCommand prepares a worker with one slot.
func (c *Cluster) WorkerCommand(flags ...string) *exec.Cmd {
	return c.command("worker", []string{"--slots=1", "--memory=128MiB"}, flags)
}

// AddWorker starts a worker, and waits until it is ready.
func (c *Cluster) AddWorker(flags ...string) *Process {
	c.T.Helper()
	return c.AddWorkerCommand(c.WorkerCommand(flags...))
}

// AddWorkerCommand is AddWorker for a command that WorkerCommand prepared.
func (c *Cluster) AddWorkerCommand(command *exec.Cmd) *Process {
	c.T.Helper()
	worker := Start(c.T, command)
	c.Workers = append(c.Workers, worker)
	worker.Await("worker ready")
	return worker
}

// Drain stops the workers that still run.
func (c *Cluster) Drain() {
	c.T.Helper()
	for _, worker := range c.Workers {
		if worker.Running() {
			worker.Signal(syscall.SIGTERM)
			worker.WantExit(0)
		}
	}
}

// CoordinatorCommand prepares a coordinator. Its splits are small, so that little input makes many tasks.
func (c *Cluster) CoordinatorCommand(sql string, flags ...string) *exec.Cmd {
	return c.command("coordinator", []string{"run", "--json", "--warehouse", c.Root, "--split-size=1MiB", "-e", sql}, flags)
}

// Coordinate starts a coordinator.
func (c *Cluster) Coordinate(sql string, flags ...string) *Process {
	c.T.Helper()
	return Start(c.T, c.CoordinatorCommand(sql, flags...))
}

// Run runs SQL, which must succeed.
func (c *Cluster) Run(sql string, flags ...string) Report {
	c.T.Helper()
	return c.Coordinate(sql, flags...).Succeeded()
}

// Report is what a coordinator prints for a statement.
type Report struct {
	Status, Segment, Error string
	TasksReused            int `json:"tasks_reused"`
}

// Report waits for a coordinator, and returns its last report.
func (p *Process) Report() (report Report) {
	p.t.Helper()
	p.Wait()
	lines := strings.Split(strings.TrimSpace(p.stdout.String()), "\n")
	Must(p.t, json.Unmarshal([]byte(lines[len(lines)-1]), &report))
	return report
}

// Succeeded is Report for a coordinator that must exit with 0.
func (p *Process) Succeeded() Report {
	p.t.Helper()
	p.WantExit(0)
	return p.Report()
}
