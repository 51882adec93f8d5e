// Package hdfs is the store for HDFS. It speaks the protocol itself, so it needs no Java.
package hdfs

import (
	"context"
	"fmt"
	"io/fs"
	"net"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	gohdfs "github.com/colinmarc/hdfs/v2"

	"github.com/carbonload/carbonload/internal/failure"
	"github.com/carbonload/carbonload/internal/storage"
)

// authorityPattern is a name service, or a host with or without a port.
var authorityPattern = regexp.MustCompile(`^([A-Za-z0-9._-]+|\[[0-9A-Fa-f:.]+\])(:[0-9]{1,5})?$`)

// Store is the storage.Store for hdfs:// URLs. It connects to a cluster on first use.
type Store struct {
	life         context.Context
	end          context.CancelFunc
	retryTimeout time.Duration
	dial         dialFunc

	mu       sync.Mutex
	clusters map[string]*cluster // By authority.
}

// New returns a Store, which should be closed after use.
func New() *Store {
	life, end := context.WithCancel(context.Background())
	dial := (&net.Dialer{Timeout: dialTimeout}).DialContext
	return &Store{life: life, end: end, retryTimeout: storage.RetryTimeout, dial: dial, clusters: map[string]*cluster{}}
}

// Close ends all connections, those of open files too. It may be called more than once.
func (s *Store) Close() error {
	s.end()
	return nil
}

func (s *Store) clusterOf(location string) *cluster {
	authority := storage.ParseURL(location).Authority
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.clusters[authority] == nil {
		s.clusters[authority] = &cluster{
			sessions:     &sessions{life: s.life, authority: authority, dial: s.dial},
			dataNodes:    &dataNodes{dial: s.dial, deaths: map[string]death{}},
			retryTimeout: s.retryTimeout,
		}
	}
	return s.clusters[authority]
}

// Abs implements storage.Store. With no authority, hdfs:///path means the cluster in fs.defaultFS.
func (*Store) Abs(written string) (location string, err error) {
	url := storage.ParseURL(written)
	if url.Authority == "" {
		if url.Authority, err = defaultAuthority(); err != nil {
			return "", err
		}
	}
	switch {
	case strings.Contains(url.Authority, "@"):
		return "", failure.Usage.Errorf("hdfs:// URLs must not hold a user name or password; remove it, and set HADOOP_USER_NAME or use Kerberos")
	case !authorityPattern.MatchString(url.Authority):
		return "", failure.Usage.Errorf("an hdfs:// URL must be hdfs://host:port/path, hdfs://nameservice/path or hdfs:///path")
	default:
		return url.String(), nil
	}
}

// Capabilities implements storage.Store.
func (*Store) Capabilities(string) storage.Capabilities {
	return storage.Capabilities{Remote: true, BlockSizes: true}
}

// Resolve implements storage.Store. Hadoop has symbolic links turned off, so only the spelling can differ.
func (*Store) Resolve(_ context.Context, location string) (string, error) {
	url := storage.ParseURL(location)
	url.Authority = strings.ToLower(url.Authority)
	return url.String(), nil
}

func pathOf(location string) string { return storage.ParseURL(location).Path }

func statusOf(info fs.FileInfo) *gohdfs.FileStatus {
	status, _ := info.Sys().(*gohdfs.FileStatus)
	return status
}

func isErasureCoded(info fs.FileInfo) bool {
	return statusOf(info).GetEcPolicy() != nil
}

func infoOf(info fs.FileInfo) storage.Info {
	blockSize := int64(statusOf(info).GetBlocksize())
	return storage.Info{Size: info.Size(), ModTime: info.ModTime(), IsDir: info.IsDir(), BlockSize: blockSize}
}

// Stat implements storage.Store.
func (s *Store) Stat(ctx context.Context, location string) (storage.Info, error) {
	info, err := s.clusterOf(location).stat(ctx, location)
	if err != nil {
		return storage.Info{}, explain("look up", location, err)
	}
	return infoOf(info), nil
}

// List implements storage.Store.
func (s *Store) List(ctx context.Context, location string) ([]storage.Entry, error) {
	c := s.clusterOf(location)
	entries, err := call[[]storage.Entry]{
		run:     func(s *session) ([]storage.Entry, error) { return listFolder(s.client, pathOf(location)) },
		mayPass: c.notAnswered,
	}.on(ctx, c)
	return entries, explain("list", location, err)
}

func listFolder(client *gohdfs.Client, name string) ([]storage.Entry, error) {
	folder, err := client.Open(name)
	if err != nil {
		return nil, err
	}
	defer folder.Close()
	if !folder.Stat().IsDir() {
		return nil, syscall.ENOTDIR
	}
	found, err := folder.Readdir(0)
	if err != nil {
		return nil, err
	}
	entries := make([]storage.Entry, len(found))
	for i, info := range found {
		entries[i] = storage.Entry{Name: info.Name(), IsDir: info.IsDir(), IsLink: info.Mode()&fs.ModeSymlink != 0}
		if info.Mode().IsRegular() && !info.IsDir() {
			entries[i].Size, entries[i].ModTime = info.Size(), info.ModTime()
		}
	}
	// The NameNode compares signed bytes, which puts non-ASCII names first.
	slices.SortFunc(entries, func(a, b storage.Entry) int { return strings.Compare(a.Name, b.Name) })
	return entries, nil
}

// Rename implements storage.Store.
func (s *Store) Rename(ctx context.Context, from, to string) error {
	c := s.clusterOf(from)
	info, err := c.stat(ctx, from)
	if err == nil && info.IsDir() {
		err = syscall.EISDIR
	}
	if err == nil {
		err = c.do(ctx, c.notTaken, func(s *session) error {
			return s.withFolders(pathOf(to), func() error { return s.client.Rename(pathOf(from), pathOf(to)) })
		})
	}
	return explain(fmt.Sprintf("move %q to", from), to, err)
}

// Remove implements storage.Store.
func (s *Store) Remove(ctx context.Context, location string) error {
	return s.clusterOf(location).remove(ctx, location, (*gohdfs.Client).Remove)
}

// RemoveAll implements storage.Store.
func (s *Store) RemoveAll(ctx context.Context, location string) error {
	return s.clusterOf(location).remove(ctx, location, (*gohdfs.Client).RemoveAll)
}
