//go:build integration && linux

package compose

import (
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/carbonload/carbonload/loadtests/testbed"
)

// entrypoints holds what third-party images put before a service's command, by the names of Debian's programs.
var entrypoints = map[string][]string{
	"prom/prometheus":  {"prometheus"},
	"prom/pushgateway": {"prometheus-pushgateway"},
}

func TestMain(m *testing.M) { os.Exit(testbed.Main(m)) }

// stack runs a Compose project as local processes. It changes two things in each
// command, variable and mounted file: a mounted path moves under one temporary
// folder, and a container's port becomes a free port of 127.0.0.1.
type stack struct {
	t        *testing.T
	services map[string]service
	root     string
	// addresses holds the local address of each "container:port".
	addresses map[string]string
	started   map[container]*testbed.Process
	// outside holds NAME=VALUE variables that tell every container of a server beyond the project.
	outside []string

	addressPattern, pathPattern *regexp.Regexp
}

type container struct {
	service string
	replica int
}

func newStack(t *testing.T, files []string, variables ...string) *stack {
	testdata, err := filepath.Abs("testdata")
	testbed.Must(t, err)
	built := filepath.Dir(testbed.Command("worker").Path)
	t.Setenv("PATH", built+":"+testdata+":"+os.Getenv("PATH"))

	s := &stack{
		t: t, services: readServices(t, files, variables...), root: t.TempDir(),
		addresses: map[string]string{}, started: map[container]*testbed.Process{},
	}
	var paths []string
	for _, service := range s.services {
		for _, volume := range service.Volumes {
			paths = append(paths, regexp.QuoteMeta(volume.Target))
		}
		for _, folder := range []string{service.WorkingDir, service.Environment["HADOOP_CONF_DIR"]} {
			if folder != "" {
				paths = append(paths, regexp.QuoteMeta(folder))
			}
		}
	}
	hosts := append(slices.Collect(maps.Keys(s.services)), `0\.0\.0\.0`, `127\.0\.0\.1`)
	s.addressPattern = regexp.MustCompile(`\b(` + strings.Join(hosts, "|") + `):(\d+)`)
	s.pathPattern = regexp.MustCompile(`(^|[\s"=]|file://)(` + strings.Join(paths, "|") + `)\b`)
	return s
}

// address returns the local address that stands for a container's port.
func (s *stack) address(c container, port string) string {
	key := fmt.Sprint(c, ":", port)
	if s.addresses[key] == "" {
		s.addresses[key] = fmt.Sprint("127.0.0.1:", testbed.FreePorts(s.t, 1))
	}
	return s.addresses[key]
}

// path returns the local path that stands for a path in a container.
func (s *stack) path(inContainer string) string { return filepath.Join(s.root, inContainer) }

// localize rewrites the addresses and paths in text that a container reads.
func (s *stack) localize(reader container, text string) string {
	text = s.addressPattern.ReplaceAllStringFunc(text, func(address string) string {
		host, port, _ := strings.Cut(address, ":")
		if _, isService := s.services[host]; isService {
			return s.address(container{service: host}, port)
		}
		return s.address(reader, port)
	})
	return s.pathPattern.ReplaceAllString(text, "${1}"+s.root+"${2}")
}

// mount makes a container's volumes and copies what it binds, except where something is already in place.
func (s *stack) mount(c container) {
	for _, volume := range s.services[c.service].Volumes {
		target := s.path(volume.Target)
		if _, err := os.Stat(target); err == nil {
			continue
		}
		switch source, err := os.Stat(volume.Source); {
		case volume.Type == "volume":
			testbed.Must(s.t, os.MkdirAll(target, 0o755))
		case err == nil && source.IsDir():
			testbed.Must(s.t, os.CopyFS(target, os.DirFS(volume.Source)))
		default:
			s.write(volume.Target, s.localize(c, readFile(s.t, volume.Source)))
		}
	}
}

func (s *stack) write(inContainer, text string) {
	testbed.Must(s.t, os.MkdirAll(filepath.Dir(s.path(inContainer)), 0o755))
	testbed.Must(s.t, os.WriteFile(s.path(inContainer), []byte(text), 0o644))
}

// command prepares a program to run with a container's folder and variables, and none of the test's own.
func (s *stack) command(c container, words ...string) *exec.Cmd {
	service := s.services[c.service]
	command := exec.Command(words[0])
	for _, word := range words[1:] {
		command.Args = append(command.Args, s.localize(c, word))
	}
	command.Dir = s.path(service.WorkingDir)
	command.Env = append([]string{"PATH=" + os.Getenv("PATH"), "TMPDIR=" + s.root}, s.outside...)
	for name, value := range service.Environment {
		command.Env = append(command.Env, name+"="+s.localize(c, value))
	}
	return command
}

// start starts a container once those it depends on are healthy. Any args replace the service's command.
func (s *stack) start(c container, args ...string) *testbed.Process {
	service := s.services[c.service]
	for dependency := range service.DependsOn {
		s.up(dependency, 1)
	}
	s.mount(c)
	if len(args) == 0 {
		args = service.Command
	}
	image, _, _ := strings.Cut(service.Image, ":")
	return testbed.Start(s.t, s.command(c, slices.Concat(entrypoints[image], service.Entrypoint, args)...))
}

// up is `docker compose up --wait --scale NAME=REPLICAS NAME`.
func (s *stack) up(name string, replicas int) {
	for replica := range replicas {
		c := container{name, replica}
		if s.started[c] != nil {
			continue
		}
		s.started[c] = s.start(c)
		eventually(s.t, name+" to be healthy", func() bool {
			if !s.started[c].Running() {
				s.t.Fatalf("%s has exited", name)
			}
			return s.healthy(c)
		})
	}
}

// stop is `docker compose stop NAME`, and requires a clean exit.
func (s *stack) stop(name string) {
	for c, running := range s.started {
		if c.service == name {
			running.Signal(syscall.SIGTERM)
			running.WantExit(0)
			delete(s.started, c)
		}
	}
}

// healthy runs a container's health check.
func (s *stack) healthy(c container) bool {
	check := s.services[c.service].Healthcheck.Test
	words := check[1:]
	if check[0] == "CMD-SHELL" {
		words = []string{"sh", "-c", check[1]}
	}
	command := s.command(c, words...)
	testbed.Must(s.t, command.Err)
	return command.Run() == nil
}

// job is `docker compose run coordinator ARGS...`.
func (s *stack) job(args ...string) *testbed.Process {
	return s.start(container{service: "coordinator"}, args...)
}

// eventually is testbed.Until for conditions that are too costly to ask without a pause.
func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	testbed.Until(t, what, func() bool {
		time.Sleep(50 * time.Millisecond)
		return holds()
	})
}
