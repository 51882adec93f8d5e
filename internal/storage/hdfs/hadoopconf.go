package hdfs

import (
	"cmp"
	"io/fs"
	"net"
	"os"
	"os/user"
	"strconv"
	"strings"
	"time"

	gohdfs "github.com/colinmarc/hdfs/v2"
	"github.com/colinmarc/hdfs/v2/hadoopconf"

	"github.com/carbonload/carbonload/internal/failure"
	"github.com/carbonload/carbonload/internal/storage"
)

const (
	defaultNameNodePort = "8020"
	// checksumChunk is the unit in which the client sends data. Nothing refuses a
	// block size that is no multiple of it, but the chunks would be out of step.
	checksumChunk = 512
)

// clusterSettings are what the Hadoop configuration says about one cluster.
type clusterSettings struct {
	options         gohdfs.ClientOptions
	nameNodeTimeout time.Duration
	dataNodeTimeout time.Duration
	umask           fs.FileMode
	minBlockSize    int64
	replication     int // Zero leaves it to the server.
}

func loadHadoopConf() (hadoopconf.HadoopConf, error) {
	conf, err := hadoopconf.LoadFromEnvironment()
	if err != nil {
		// Not wrapped: a local file's error must not pass for one from HDFS.
		return nil, failure.Environment.Errorf("read the Hadoop configuration (see HADOOP_CONF_DIR): %v", err)
	}
	for key, value := range conf {
		conf[key] = strings.TrimSpace(value)
	}
	return conf, nil
}

// defaultAuthority returns the cluster that fs.defaultFS names.
func defaultAuthority() (string, error) {
	conf, err := loadHadoopConf()
	if err != nil {
		return "", err
	}
	if url := storage.ParseURL(cmp.Or(conf["fs.defaultFS"], conf["fs.default.name"])); url.Scheme == "hdfs" && url.Authority != "" {
		return url.Authority, nil
	}
	return "", failure.Usage.Errorf("hdfs:///path names no cluster; write hdfs://host:port/path, " +
		"or set HADOOP_CONF_DIR to a folder whose core-site.xml has an hdfs:// URL in fs.defaultFS")
}

func loadClusterSettings(authority string) (clusterSettings, error) {
	conf, err := loadHadoopConf()
	if err != nil {
		return clusterSettings{}, err
	}
	number := func(key string, base int, fallback int64) int64 {
		if conf[key] == "" {
			return fallback
		}
		value, parseErr := strconv.ParseUint(conf[key], base, 32)
		if parseErr != nil {
			err = failure.Environment.Errorf("%s is %.40q in the Hadoop configuration; write a number in base %d", key, conf[key], base)
		}
		return int64(value)
	}
	// To Hadoop a timeout of zero means none, but a task must not hang for ever.
	timeout := func(key string, fallback time.Duration) time.Duration {
		return cmp.Or(time.Duration(number(key, 10, 0))*time.Millisecond, fallback)
	}
	settings := clusterSettings{
		options:         gohdfs.ClientOptionsFromConf(conf),
		nameNodeTimeout: timeout("ipc.client.rpc-timeout.ms", 30*time.Second),
		dataNodeTimeout: timeout("dfs.client.socket-timeout", time.Minute),
		umask:           fs.FileMode(number("fs.permissions.umask-mode", 8, 0o022)),
		minBlockSize:    number("dfs.namenode.fs-limits.min-block-size", 10, 1<<20),
		replication:     int(number("dfs.replication", 10, 0)),
	}
	if err != nil {
		return clusterSettings{}, err
	}
	settings.options.Addresses = nameNodes(conf, authority)
	if settings.options.KerberosClient == nil {
		settings.options.User, err = hadoopUser()
	}
	return settings, err
}

// nameNodes returns the addresses behind a name service, or the one address that authority is.
func nameNodes(conf hadoopconf.HadoopConf, authority string) []string {
	addresses := conf.NamenodesForNameservice(authority)
	if len(addresses) == 0 {
		addresses = []string{authority}
	}
	for i, address := range addresses {
		if _, _, err := net.SplitHostPort(address); err != nil {
			addresses[i] = address + ":" + defaultNameNodePort
		}
	}
	return addresses
}

func hadoopUser() (string, error) {
	if name := os.Getenv("HADOOP_USER_NAME"); name != "" {
		return name, nil
	}
	current, err := user.Current()
	if err != nil {
		return "", failure.Environment.Errorf("this process has no user name to give HDFS (%w); set HADOOP_USER_NAME", err)
	}
	return current.Username, nil
}

// blockSize returns the least block size that HDFS takes and that holds wanted bytes.
func (s clusterSettings) blockSize(wanted int64) int64 {
	return (max(wanted, s.minBlockSize) + checksumChunk - 1) / checksumChunk * checksumChunk
}
