//go:build integration && linux

package compose

import (
	"encoding/json"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/carbonload/carbonload/loadtests/testbed"
)

// engine runs a Compose project under a real Docker engine, which it leaves with no container or volume of the project's.
type engine struct {
	t   *testing.T
	env []string
	// aliases gives jobs the name by which Prometheus finds them, which needs a network of their own.
	aliases bool
}

// newEngine builds the prebuilt image. It uses no engine but the one named for tests, since it replaces carbonload:dev there.
func newEngine(t *testing.T, files []string, variables ...string) engine {
	host := os.Getenv("CARBONLOAD_TEST_DOCKER_HOST")
	if host == "" {
		t.Fatal("set CARBONLOAD_TEST_DOCKER_HOST to a Docker engine that tests may use, as DOCKER_HOST spells it")
	}
	e := engine{t, append([]string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + t.TempDir(), "DOCKER_HOST=" + host,
		"COMPOSE_FILE=" + strings.Join(files, ":"), "COMPOSE_PROJECT_NAME=carbonload-test", "COMPOSE_DISABLE_ENV_FILE=true",
	}, variables...), true}

	root := t.TempDir()
	testbed.Must(t, os.CopyFS(filepath.Join(root, "bin"), os.DirFS(filepath.Dir(testbed.Command("worker").Path))))
	for _, name := range []string{"Dockerfile", "../../.dockerignore"} {
		testbed.Must(t, os.WriteFile(filepath.Join(root, filepath.Base(name)), []byte(readFile(t, name)), 0o644))
	}
	e.docker("build", "--target", "prebuilt", "--tag", "carbonload:dev", root)
	t.Cleanup(func() {
		if t.Failed() {
			t.Log(e.compose("logs", "--tail", "20"))
		}
		e.compose("--profile", "job", "down", "--volumes", "--remove-orphans", "--timeout", "0")
	})
	return e
}

func (e engine) command(program string, args ...string) *exec.Cmd {
	command := exec.Command(program, args...)
	command.Env = e.env
	return command
}

func (e engine) docker(args ...string) string {
	e.t.Helper()
	return output(e.t, e.command("docker", args...))
}

func (e engine) compose(args ...string) string {
	e.t.Helper()
	return output(e.t, e.command("docker-compose", args...))
}

// up starts three workers and these services, and returns the workers' containers.
func (e engine) up(services ...string) []string {
	e.t.Helper()
	e.compose(slices.Concat([]string{"up", "--detach", "--wait", "--scale", fmt.Sprint("worker=", workers), "worker"}, services)...)
	containers := strings.Fields(e.compose("ps", "--quiet", "worker"))
	if len(containers) != workers {
		e.t.Fatalf("%d workers run, want %d", len(containers), workers)
	}
	return containers
}

// job starts a coordinator. Any args replace the service's command.
func (e engine) job(args ...string) *testbed.Process {
	return testbed.Start(e.t, e.command("docker-compose", append([]string{"run", "--rm", "--no-TTY", fmt.Sprint("--use-aliases=", e.aliases), "coordinator"}, args...)...))
}

// wantRows checks the answer to a query.
func (e engine) wantRows(sql, rows string) {
	e.t.Helper()
	e.job("run", "--json", "-e", sql).WantExit(0, `"rows":`+rows)
}

// count returns how often a container has logged a text.
func (e engine) count(container, text string) int {
	e.t.Helper()
	logs, err := e.command("docker", "logs", container).CombinedOutput()
	testbed.Must(e.t, err)
	return strings.Count(string(logs), text)
}

// await waits until a query has one series, of this value. It asks from inside, since the engine may be on another network.
func (e engine) await(query string, want int) {
	e.t.Helper()
	eventually(e.t, fmt.Sprintf("%s to be %d", query, want), func() bool {
		var answer struct {
			Data struct{ Result []struct{ Value [2]any } }
		}
		text := e.compose("exec", "--no-TTY", "prometheus", "wget", "-q", "-O", "-", "http://127.0.0.1:9090/api/v1/query?query="+url.QueryEscape(query))
		testbed.Must(e.t, json.Unmarshal([]byte(text), &answer))
		return len(answer.Data.Result) == 1 && answer.Data.Result[0].Value[1] == fmt.Sprint(want)
	})
}
