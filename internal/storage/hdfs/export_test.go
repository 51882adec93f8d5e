package hdfs

import (
	"context"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// NewWith returns a Store that connects so, and waits so long for a server to come back.
func NewWith(dial func(context.Context, string, string) (net.Conn, error), retryTimeout time.Duration) *Store {
	store := New()
	store.dial, store.retryTimeout = dial, retryTimeout
	return store
}

// UseHadoopConf points HADOOP_CONF_DIR at these settings until the test ends.
func UseHadoopConf(t *testing.T, settings map[string]string) {
	t.Helper()
	var properties strings.Builder
	for name, value := range settings {
		fmt.Fprintf(&properties, "<property><name>%s</name><value>%s</value></property>", name, value)
	}
	folder := t.TempDir()
	site := "<configuration>" + properties.String() + "</configuration>"
	if err := os.WriteFile(filepath.Join(folder, "core-site.xml"), []byte(site), 0o600); err != nil {
		t.Fatal(err)
	}
	t.Setenv("HADOOP_CONF_DIR", folder)
}
