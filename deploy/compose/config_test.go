//go:build integration && linux

package compose

import (
	"maps"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var pinned = regexp.MustCompile(`(:v?\d+\.\d+\.\d+(-\w+)?|/seaweedfs:\d+\.\d+)$`)

func TestComposeFiles(t *testing.T) {
	base := []string{"coordinator", "grafana", "nats", "prometheus", "pushgateway", "worker"}
	for name, test := range map[string]struct{ files, services []string }{
		"base": {baseFiles, base},
		"hdfs": {hdfsFiles, append([]string{"namenode", "datanode"}, base...)},
		"s3":   {s3Files, append([]string{"s3"}, base...)},
	} {
		t.Run(name, func(t *testing.T) {
			services := readServices(t, test.files)
			if got := slices.Sorted(maps.Keys(services)); !slices.Equal(got, slices.Sorted(slices.Values(test.services))) {
				t.Errorf("the services are %v, want %v", got, test.services)
			}
			for name, service := range services {
				t.Run(name, func(t *testing.T) { checkService(t, service) })
			}
			worker, coordinator := services["worker"], services["coordinator"]
			if name == "s3" && len(worker.Volumes) > 0 || name != "s3" && !slices.Equal(worker.Volumes, coordinator.Volumes) {
				t.Errorf("workers mount %v, but the coordinator mounts %v", worker.Volumes, coordinator.Volumes)
			}
			if len(worker.Ports) > 0 {
				t.Error("a worker that publishes a port cannot be scaled")
			}
			if len(coordinator.Profiles) == 0 {
				t.Error("`up` would run a job")
			}
		})
	}
}

func checkService(t *testing.T, s service) {
	if s.Build == nil && !pinned.MatchString(s.Image) {
		t.Errorf("the image %s is not pinned to a full version", s.Image)
	}
	if s.User != "" || s.NetworkMode != "" {
		t.Error("it overrides the image's user or leaves the project's network")
	}
	for _, port := range s.Ports {
		if port.HostIP != "127.0.0.1" {
			t.Errorf("port %d is published on %q", port.Target, port.HostIP)
		}
	}
	if isJob := len(s.Profiles) > 0; !isJob && len(s.Healthcheck.Test) < 2 {
		t.Error("it has no health check")
	}
	for name, dependency := range s.DependsOn {
		if dependency.Condition != "service_healthy" {
			t.Errorf("it does not wait until %s is healthy", name)
		}
	}
	for _, volume := range s.Volumes {
		if _, err := os.Stat(volume.Source); volume.Type == "bind" && (err != nil || !volume.ReadOnly) {
			t.Errorf("%s must exist and be mounted read-only (%v)", volume.Source, err)
		}
	}
}

func TestDockerfile(t *testing.T) {
	// A stage's text includes that of the stages it starts from, so it begins with the base image.
	stages := map[string]string{}
	header := regexp.MustCompile(`^(\S+) AS (\S+)\n`)
	for _, stage := range strings.Split(readFile(t, "Dockerfile"), "\nFROM ")[1:] {
		match := header.FindStringSubmatch(stage)
		if match == nil {
			t.Fatalf("a stage has no name: FROM %s", stage)
		}
		from, name := match[1], match[2]
		if stages[from] == "" && from != "scratch" && !pinned.MatchString(from) {
			t.Errorf("the image %s is not pinned to a full version", from)
		}
		stages[name] = stages[from] + stage
	}
	for _, variable := range []string{"IMAGE_TARGET=", "IMAGE_TARGET=prebuilt"} {
		target := readServices(t, baseFiles, variable)["worker"].Build.Target
		for _, want := range []string{`^scratch `, `\nUSER 65532:`, `\nCOPY .*--chown=65532:.* /warehouse\n`} {
			if !regexp.MustCompile(want).MatchString(stages[target]) {
				t.Errorf("the stage %q does not match %s", target, want)
			}
		}
	}
	admitted := strings.Fields(readFile(t, "../../.dockerignore"))
	for _, match := range regexp.MustCompile(`(?m)^COPY ([^-].*) \S+$`).FindAllStringSubmatch(readFile(t, "Dockerfile"), -1) {
		for source := range strings.FieldsSeq(match[1]) {
			if !slices.Contains(admitted, "!"+source) {
				t.Errorf(".dockerignore hides %s, which the Dockerfile copies", source)
			}
		}
	}
}

func TestPromtool(t *testing.T) {
	output(t, exec.Command("promtool", "check", "config", "prometheus/prometheus.yml"))
	output(t, exec.Command("promtool", "test", "rules", "prometheus/alerts_test.yml"))
	cases, manual := readFile(t, "prometheus/alerts_test.yml"), readFile(t, "../../docs/metrics.md")
	for alert := range readAlerts(t) {
		if !strings.Contains(cases, "alertname: "+alert) || !strings.Contains(manual, "| `"+alert+"` |") {
			t.Errorf("%s needs a case in alerts_test.yml and a row in docs/metrics.md", alert)
		}
	}
}
