package hdfs

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/carbonload/carbonload/internal/failure"
)

func TestNameNodesOfAnAuthority(t *testing.T) {
	UseHadoopConf(t, map[string]string{
		"fs.defaultFS":                      "hdfs://other",
		"dfs.nameservices":                  "main, other",
		"dfs.ha.namenodes.main":             "one, two",
		"dfs.namenode.rpc-address.main.one": " nn1:9000 ",
		"dfs.namenode.rpc-address.main.two": "nn2",
		"dfs.namenode.rpc-address.other":    "nn3:9000",
	})
	for authority, want := range map[string][]string{
		"main":      {"nn1:9000", "nn2:8020"},
		"other":     {"nn3:9000"},
		"host":      {"host:8020"},
		"host:9000": {"host:9000"},
		"[::1]":     {"[::1]:8020"},
	} {
		if settings, err := loadClusterSettings(authority); err != nil || !slices.Equal(settings.options.Addresses, want) {
			t.Errorf("%s is at %v, %v; want %v", authority, settings.options.Addresses, err, want)
		}
	}
}

func TestClusterSettings(t *testing.T) {
	t.Setenv("HADOOP_USER_NAME", "loader")
	UseHadoopConf(t, map[string]string{
		"ipc.client.rpc-timeout.ms": "0",
		"dfs.client.socket-timeout": "1500",
		"fs.permissions.umask-mode": "027",
		"dfs.replication":           "2",
	})
	got, err := loadClusterSettings("host")
	if err != nil || got.options.User != "loader" || got.nameNodeTimeout != 30*time.Second ||
		got.dataNodeTimeout != 1500*time.Millisecond || got.umask != 0o027 || got.replication != 2 {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestBadHadoopConfIsExplained(t *testing.T) {
	for value, want := range map[string]string{"a minute": "dfs.client.socket-timeout is \"a minute\"", "<": "HADOOP_CONF_DIR"} {
		UseHadoopConf(t, map[string]string{"dfs.client.socket-timeout": value})
		if _, err := loadClusterSettings("host"); failure.ClassOf(err) != failure.Environment || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gave %v; want %q", value, err, want)
		}
	}
}
