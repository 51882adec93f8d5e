//go:build integration && linux

// Package compose tests the files of this folder, as local processes and under Docker. README.md lists what it needs.
package compose

import (
	"encoding/json"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/carbonload/carbonload/loadtests/testbed"
)

var (
	baseFiles = []string{"compose.yaml"}
	hdfsFiles = []string{"compose.yaml", "compose.hdfs.yaml"}
	s3Files   = []string{"compose.yaml", "compose.s3.yaml"}
)

// service is the part of Compose's resolved model that the tests use.
type service struct {
	Image               string
	Build               *struct{ Target string }
	Profiles            []string
	Entrypoint, Command []string
	Environment         map[string]string
	WorkingDir          string `json:"working_dir"`
	NetworkMode         string `json:"network_mode"`
	User                string
	Volumes             []mount
	Ports               []struct {
		HostIP string `json:"host_ip"`
		Target int
	}
	DependsOn   map[string]struct{ Condition string } `json:"depends_on"`
	Healthcheck struct{ Test []string }
}

type mount struct {
	Type, Source, Target string
	ReadOnly             bool `json:"read_only"`
}

// readServices has Compose validate and merge the files, with only these NAME=VALUE variables set.
func readServices(t *testing.T, files []string, variables ...string) map[string]service {
	t.Helper()
	args := []string{"--env-file", os.DevNull, "--profile", "job"}
	for _, file := range files {
		args = append(args, "--file", file)
	}
	command := exec.CommandContext(t.Context(), "docker-compose", append(args, "config", "--format", "json")...)
	command.Env = append([]string{"HOME=" + t.TempDir()}, variables...)
	model := strings.ReplaceAll(output(t, command), "$$", "$") // Compose prints a $ as it must be written
	var project struct{ Services map[string]service }
	if err := json.Unmarshal([]byte(model), &project); err != nil {
		t.Fatal(err)
	}
	return project.Services
}

func readFile(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	testbed.Must(t, err)
	return string(text)
}

// output returns what a command that must succeed prints.
func output(t *testing.T, command *exec.Cmd) string {
	t.Helper()
	var stderr strings.Builder
	command.Stderr = &stderr
	stdout, err := command.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s%s", command, err, stdout, &stderr)
	}
	return string(stdout)
}
