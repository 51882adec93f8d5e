package hdfs

import (
	"context"
	"errors"
	"io/fs"
	"path"
	"sync"
	"sync/atomic"
	"time"

	gohdfs "github.com/colinmarc/hdfs/v2"
	"golang.org/x/sync/singleflight"
)

// sessionLife is how long a session takes new work. A client never renews its
// data encryption key or rereads the ticket cache, and a worker outlives both.
const sessionLife = time.Hour

// createAttempts bounds how often a call makes folders that others keep removing.
const createAttempts = 100

var errStoreClosed = errors.New("the store has been closed")

// session is a logged-in client. It ends when its last holder releases it.
type session struct {
	clusterSettings
	client   *gohdfs.Client
	defaults gohdfs.ServerDefaults
	started  time.Time
	holders  atomic.Int32
	end      context.CancelFunc
}

func (s *session) hold() *session {
	s.holders.Add(1)
	return s
}

func (s *session) release() {
	if s.holders.Add(-1) == 0 {
		s.end()
	}
}

func (s *session) mode(full fs.FileMode) fs.FileMode { return full &^ s.umask }

// connect starts a session, which ends with life at the latest.
func connect(life context.Context, authority string, dial dialFunc) (*session, error) {
	settings, err := loadClusterSettings(authority)
	if err != nil {
		return nil, err
	}
	life, end := context.WithCancel(life)
	s := &session{clusterSettings: settings, started: time.Now(), end: end}
	if err := s.logIn(life, dial); err != nil {
		end()
		return nil, err
	}
	return s, nil
}

func (s *session) logIn(life context.Context, dial dialFunc) (err error) {
	options := s.options
	options.NamenodeDialFunc = dial.watched(life, s.nameNodeTimeout, errNameNodeLost)
	options.DatanodeDialFunc = dial.watched(life, s.dataNodeTimeout, errDataNodeLost)
	if options.KerberosClient != nil {
		if options.KerberosClient, err = kerberosLogin(); err != nil {
			return err
		}
	}
	s.client, err = gohdfs.NewClient(options)
	context.AfterFunc(life, func() {
		if s.client != nil {
			_ = s.client.Close()
		}
		if options.KerberosClient != nil {
			options.KerberosClient.Destroy()
		}
	})
	if err != nil {
		return explainLogin(err)
	}
	// This call finds the active NameNode, moving on from any that is silent. It
	// also fills a cache in the client that is not safe to fill once it is shared.
	for range options.Addresses {
		if s.defaults, err = s.client.ServerDefaults(); !errors.Is(err, errNameNodeLost) {
			break
		}
	}
	return explainLogin(err)
}

// sessions keeps the current session with one cluster.
type sessions struct {
	life      context.Context
	authority string
	dial      dialFunc
	connects  singleflight.Group
	reached   atomic.Bool // Whether the cluster has ever answered.

	mu      sync.Mutex
	current *session
}

// use makes a call in the current session, or in a new one.
func use[T any](pool *sessions, call func(*session) (T, error)) (T, error) {
	s, err := pool.acquire()
	if err != nil {
		var none T
		return none, err
	}
	defer s.release()
	result, err := call(s)
	// The client would shun the NameNode for five seconds; a new one tries at once.
	if errors.Is(err, errNameNodeLost) || noNameNode(err) {
		pool.retire(s)
	}
	return result, err
}

func (p *sessions) acquire() (*session, error) {
	for p.life.Err() == nil {
		if s := p.holdCurrent(); s != nil {
			return s, nil
		}
		if _, err, _ := p.connects.Do("", func() (any, error) { return nil, p.renew() }); err != nil {
			return nil, err
		}
	}
	return nil, errStoreClosed
}

func (p *sessions) holdCurrent() *session {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.current == nil || time.Since(p.current.started) > sessionLife {
		return nil
	}
	return p.current.hold()
}

func (p *sessions) renew() error {
	s, err := connect(p.life, p.authority, p.dial)
	if err != nil {
		return err
	}
	p.reached.Store(true)
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.current != nil {
		p.current.release()
	}
	p.current = s.hold()
	return nil
}

// retire gives a session no new work. Files that are open in it carry on.
func (p *sessions) retire(s *session) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.current == s {
		p.current = nil
		s.release()
	}
}

// withFolders makes a call that needs the folder of name, which cleanup may remove at any time.
func (s *session) withFolders(name string, call func() error) error {
	for attempt := 1; ; attempt++ {
		if err := call(); !errors.Is(err, fs.ErrNotExist) || attempt == createAttempts {
			return err
		}
		if err := s.client.MkdirAll(path.Dir(name), s.mode(0o777)); err != nil {
			return err
		}
	}
}
