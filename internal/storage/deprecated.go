package storage

import (
	"cmp"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/colinmarc/hdfs/v2/hadoopconf"

	"github.com/carbonload/carbonload/internal/failure"
)

// IsLocal stays until its callers use Store.Capabilities.
func IsLocal(location string) bool { return ParseURL(location).Scheme == "" }

// Abs stays until its callers use Store.Abs.
func Abs(location string) (string, error) {
	url := ParseURL(location)
	switch {
	case location == "":
		return "", failure.Usage.Errorf("the path is empty; give a local path or an hdfs:// URL")
	case url.Scheme != "" && url.Scheme != "file" && url.Scheme != "hdfs":
		return "", failure.Usage.Errorf("%.20s:// locations are not supported; use a local path, file:// or hdfs://", url.Scheme)
	case strings.Contains(url.Authority, "@"):
		return "", failure.Usage.Errorf("%s:// URLs must not hold a user name or password; remove it", url.Scheme)
	case url.Scheme != "hdfs" && url.Authority != "" && !strings.EqualFold(url.Authority, "localhost"):
		return "", failure.Usage.Errorf("a file:// URL cannot name a host; write file:///path, with three slashes")
	case url.Scheme != "hdfs":
		return filepath.Abs(url.Path)
	case url.Authority == "":
		conf, _ := hadoopconf.LoadFromEnvironment()
		url.Authority = ParseURL(strings.TrimSpace(cmp.Or(conf["fs.defaultFS"], conf["fs.default.name"]))).Authority
	}
	if !regexp.MustCompile(`^([A-Za-z0-9._-]+|\[[0-9A-Fa-f:.]+\])(:[0-9]{1,5})?$`).MatchString(url.Authority) {
		return "", failure.Usage.Errorf("an hdfs:// URL must be hdfs://host:port/path, hdfs://nameservice/path or, with fs.defaultFS, hdfs:///path")
	}
	return url.String(), nil
}
