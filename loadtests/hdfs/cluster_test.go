//go:build integration && linux

// Package hdfs_test runs the store, and whole loads, against clusters of its own, whose servers it is free to kill.
package hdfs_test

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/carbonload/carbonload/internal/failure"
	"github.com/carbonload/carbonload/internal/storage"
	"github.com/carbonload/carbonload/internal/storage/storagetest"
	"github.com/carbonload/carbonload/loadtests/testbed"
)

// cluster is a running cluster.
type cluster struct{ testbed.HDFS }

func TestMain(m *testing.M) {
	os.Exit(testbed.Main(m))
}

// startCluster starts a cluster as the HDFS_ variables describe it, and makes it the one that clients use.
func startCluster(t *testing.T) cluster {
	started, url := testbed.StartHDFS(t)
	c := cluster{started}
	t.Setenv("CARBONLOAD_TEST_HDFS", url)
	t.Setenv("HADOOP_CONF_DIR", c.file("conf"))
	return c
}

func (c cluster) file(name string) string { return filepath.Join(string(c.HDFS), name) }

func TestKerberosAndHA(t *testing.T) {
	t.Setenv("HDFS_HA", "1")
	t.Setenv("HDFS_KERBEROS", cmp.Or(os.Getenv("HDFS_KERBEROS"), "privacy"))
	c := startCluster(t)
	t.Setenv("KRB5_CONFIG", c.file("kdc/krb5.conf"))
	t.Setenv("KRB5CCNAME", "FILE:"+c.file("kdc/tickets"))
	t.Setenv("KRB5_CLIENT_KTNAME", "")
	t.Run("Suite", func(t *testing.T) {
		f := storagetest.HDFS(t)
		storagetest.Suite(t, f.Store, f.Root)
	})
	t.Run("Keytab", c.testKeytab)
	t.Run("RefusedLogins", c.testRefusedLogins)
	// The last of these leaves one NameNode.
	for _, action := range []string{"restart-datanode", "failover", "kill-namenode"} {
		t.Run(action, func(t *testing.T) { c.testWorkThrough(t, action) })
	}
}

func (c cluster) testKeytab(t *testing.T) {
	f := storagetest.HDFS(t)
	t.Setenv("KRB5CCNAME", c.file("none"))
	t.Setenv("KRB5_CLIENT_KTNAME", c.file("kdc/hdfs.keytab"))
	f.Put("file", []byte("data"))

	t.Setenv("KRB5_CLIENT_KTNAME", "FILE:"+c.file("kdc/guest.keytab"))
	t.Setenv("CARBONLOAD_KERBEROS_PRINCIPAL", "guest@CARBONLOAD.TEST")
	t.Setenv("HADOOP_USER_NAME", "hdfs") // Kerberos decides who the user is.
	guest := f.Through(storagetest.NewRouter(t))
	guest.WantFile("file", []byte("data"))
	guest.WantError(guest.Store.Remove(t.Context(), f.At("file")), fs.ErrPermission, "file")
}

func (c cluster) testRefusedLogins(t *testing.T) {
	t.Run("no tickets", func(t *testing.T) {
		t.Setenv("KRB5CCNAME", c.file("none"))
		wantRefusal(t, "hdfs://testcluster/", "kinit")
	})
	t.Run("keytab of another user", func(t *testing.T) {
		t.Setenv("KRB5_CLIENT_KTNAME", c.file("kdc/guest.keytab"))
		t.Setenv("CARBONLOAD_KERBEROS_PRINCIPAL", "hdfs/localhost")
		wantRefusal(t, "hdfs://testcluster/", "the login failed")
	})
	t.Run("configuration without Kerberos", func(t *testing.T) {
		site, err := os.ReadFile(c.file("conf/hdfs-site.xml"))
		conf := storagetest.Local(t)
		conf.Must(err)
		conf.Put("hdfs-site.xml", site)
		t.Setenv("HADOOP_CONF_DIR", conf.Root)
		wantRefusal(t, "hdfs://testcluster/", "HADOOP_CONF_DIR")
	})
}

func wantRefusal(t *testing.T, location, fix string) {
	t.Helper()
	_, err := storagetest.NewRouter(t).Stat(t.Context(), location)
	storagetest.WantFailure(t, err, failure.Environment, fix)
}

// testWorkThrough reads and commits all the while that a server goes away.
// No read may fail, and a commit that has failed must be whole or absent.
func (c cluster) testWorkThrough(t *testing.T, action string) {
	f := storagetest.HDFS(t)
	data := storagetest.Noise(2*storagetest.MiB + 1)
	f.Put("input", data)
	input := f.Open("input")
	output := f.Create("output", storage.CreateOptions{})
	f.Write(output, data)

	done := make(chan error, 1)
	go func() {
		_, err := c.Run(action)
		done <- err
	}()
	var commits []string
	for last := false; !last; {
		last = len(done) > 0
		f.WantRange(input, data, int64(rand.IntN(len(data)-1000)), 1000)
		name := fmt.Sprintf("%06d", len(commits))
		if err := f.Store.PutIfAbsent(t.Context(), f.At("log/"+name), []byte(name)); err != nil {
			if last || !strings.Contains(err.Error(), "no answer from the NameNode") {
				t.Errorf("only a commit in flight may fail: %v", err)
			}
			if _, err := f.Store.Stat(t.Context(), f.At("log/"+name)); errors.Is(err, fs.ErrNotExist) {
				continue
			}
		}
		commits = append(commits, name)
	}
	f.Must(<-done)

	if err := output.Close(); err == nil {
		f.WantFile("output", data)
	} else {
		storagetest.WantFailure(t, err, failure.Transient, f.At("output"))
	}
	fresh := f.Through(storagetest.NewRouter(t))
	fresh.WantNames("log", commits...)
	for _, name := range commits {
		fresh.WantFile("log/"+name, []byte(name))
	}
}
