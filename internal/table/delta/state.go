package delta

import (
	"fmt"
	"maps"
	"slices"
	"time"
)

// The protocol that tables are written in, which is also the highest that is supported.
const (
	readerVersion = 1
	writerVersion = 2
)

// CleanedTxn has a time, in milliseconds, as its version: files removed until then may be gone
// from storage, and checkpoints forget them.
const CleanedTxn = "carbonload.cleaned"

// State is what a log's actions add up to at one version. Once a Log has returned it, nothing in it changes.
type State struct {
	Version  int64
	Protocol *Protocol
	Metadata *Metadata
	// Files and Tombstones are keyed by the decoded path, and Txns by the application id.
	Files      map[string]*Add
	Tombstones map[string]*Remove
	Txns       map[string]*Txn

	// fingerprint is that of this version's commit, which tells this table from a later one in the same place.
	fingerprint fingerprint
	// checkpoint is the newest version that is taken to have one.
	checkpoint             int64
	actionsSinceCheckpoint int
	// badPath says why a file is missing from Files or Tombstones.
	badPath error
	// sawDeletionVector says that Files may be wrong: with such vectors, a path alone does not name a file.
	sawDeletionVector bool
}

func newState(files int) *State {
	return &State{Version: -1, Files: make(map[string]*Add, files), Tombstones: map[string]*Remove{}, Txns: map[string]*Txn{}}
}

func (s *State) clone() *State {
	c := *s
	c.Files, c.Tombstones, c.Txns = maps.Clone(s.Files), maps.Clone(s.Tombstones), maps.Clone(s.Txns)
	return &c
}

// IsDraft reports whether the state is of a table that has no log yet.
func (s *State) IsDraft() bool { return s.Version < 0 }

// Has reports whether there is a txn with this application id.
func (s *State) Has(appID string) bool { return s.Txns[appID] != nil }

// CheckSupported refuses a table that this package cannot read whole, or whose rules it might break.
func (s *State) CheckSupported() error {
	if p := s.Protocol; p.MinReaderVersion > readerVersion || p.MinWriterVersion > writerVersion {
		features := ""
		if len(p.WriterFeatures) > 0 {
			features = fmt.Sprintf(" with the features %.100q", p.WriterFeatures)
		}
		return fmt.Errorf("the table needs Delta protocol reader version %d and writer version %d%s; carbonload supports %d and %d",
			p.MinReaderVersion, p.MinWriterVersion, features, readerVersion, writerVersion)
	}
	if s.Metadata.Configuration[TxnRetentionKey] != "" {
		return fmt.Errorf("the table has %s, which lets labels and segment ids be forgotten: unset it with the engine that set it",
			TxnRetentionKey)
	}
	return s.badPath
}

// advance moves to the next version, whose commit is data and holds actions.
func (s *State) advance(data []byte, actions []Action) {
	s.Version++
	s.actionsSinceCheckpoint += len(actions)
	s.fingerprint = fingerprintOf(data, int64(len(data)))
	s.apply(actions)
}

func (s *State) apply(actions []Action) {
	for _, a := range actions {
		switch {
		case a.Add != nil:
			s.sawDeletionVector = s.sawDeletionVector || a.Add.Unknown["deletionVector"] != nil
			if file, ok := s.decodePath(a.Add.Path); ok {
				s.Files[file] = a.Add
				delete(s.Tombstones, file)
			}
		case a.Remove != nil:
			if file, ok := s.decodePath(a.Remove.Path); ok {
				s.Tombstones[file] = a.Remove
				delete(s.Files, file)
			}
		case a.Txn != nil:
			s.Txns[a.Txn.AppID] = a.Txn
		case a.Metadata != nil:
			s.Metadata = a.Metadata
		case a.Protocol != nil:
			s.Protocol = a.Protocol
		}
	}
}

// decodePath leaves a failure for CheckSupported to report, since such a table can still be dropped.
func (s *State) decodePath(uri string) (file string, ok bool) {
	file, err := DecodePath(uri)
	if err != nil {
		s.badPath = err
	}
	return file, err == nil
}

// CleanedUntil returns the version of CleanedTxn, or -1.
func (s *State) CleanedUntil() int64 {
	if cleaned := s.Txns[CleanedTxn]; cleaned != nil {
		return cleaned.Version
	}
	return -1
}

// Now returns the time for a removal, in milliseconds. It follows the last cleanup even if this machine's clock is behind.
func (s *State) Now() int64 { return max(time.Now().UnixMilli(), s.CleanedUntil()+1) }

// actions returns the fewest actions that add up to this state.
func (s *State) actions() []Action {
	actions := make([]Action, 0, 2+len(s.Txns)+len(s.Files)+len(s.Tombstones))
	actions = append(actions, Action{Protocol: s.Protocol}, Action{Metadata: s.Metadata})
	for _, id := range slices.Sorted(maps.Keys(s.Txns)) {
		actions = append(actions, Action{Txn: s.Txns[id]})
	}
	for _, file := range slices.Sorted(maps.Keys(s.Files)) {
		add := *s.Files[file]
		add.DataChange = false
		actions = append(actions, Action{Add: &add})
	}
	cleanedUntil := s.CleanedUntil()
	for _, file := range slices.Sorted(maps.Keys(s.Tombstones)) {
		// Its DataChange stays: nothing else says whether another engine deleted those rows or moved them.
		if remove := s.Tombstones[file]; remove.DeletionTimestamp > cleanedUntil {
			actions = append(actions, Action{Remove: remove})
		}
	}
	return actions
}
