package table

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"hash/crc32"
	"strings"
	"sync"

	"github.com/carbonload/carbonload/internal/failure"
	"github.com/carbonload/carbonload/internal/storage"
)

const (
	workFolder       = "_carbonload"
	loadFolderPrefix = "load-"
	// loadIDRandom is the number of characters that give a load's id 80 random bits.
	loadIDRandom = 16
)

// withCheckDigits ends an id with a checksum, so that no folder which a person named passes for a load's.
func withCheckDigits(random string) string {
	return fmt.Sprintf("%s%04x", random, crc32.ChecksumIEEE([]byte(random))&0xffff)
}

func newLoadID() string { return withCheckDigits(strings.ToLower(rand.Text()[:loadIDRandom])) }

func isLoadID(id string) bool {
	return len(id) > loadIDRandom && id == withCheckDigits(id[:loadIDRandom])
}

// Load is the right to write blocks into a table's folder and to commit them once.
// Commit and Close must not be called at the same time.
type Load struct {
	base          *Snapshot
	id            string
	stopHeartbeat func()

	committed []Block
	// decided is set once the load is committed, or may be.
	decided        bool
	outcomeUnknown bool
}

// Begin claims a work folder for one load, and keeps a heartbeat there until Close.
func (s *Snapshot) Begin(ctx context.Context) (*Load, error) {
	load := &Load{base: s, id: newLoadID()}
	stop, err := startHeartbeat(ctx, s.log.store, load.WorkDir())
	if err != nil {
		return nil, errors.Join(err, s.log.store.RemoveAll(context.WithoutCancel(ctx), load.WorkDir()))
	}
	load.stopHeartbeat = sync.OnceFunc(stop)
	return load, nil
}

// ID is unique, and safe in paths and NATS subjects. The load's blocks go to [col=value/]load-<ID>/.
func (l *Load) ID() string { return l.id }

// WorkDir is the absolute location of a folder for the load's plans and runs.
func (l *Load) WorkDir() string { return workDir(l.base.Location, l.id) }

func workDir(table, loadID string) string { return storage.Join(table, workFolder, loadID) }

// Commit makes a change visible and returns its segment's id. An error means that nothing was
// committed, unless its class is failure.UnknownOutcome. See also ErrAlreadyLoaded and ErrConflict.
func (l *Load) Commit(ctx context.Context, edit interface{ change() Change }) (segment string, err error) {
	change := edit.change()
	if l.decided {
		return "", errors.New("the load has already been committed or closed")
	}
	if err := l.checkBlocks(change); err != nil {
		return "", err
	}
	err = l.base.commit(ctx, change.operation(), func(current *state) (actions []action, err error) {
		segment, actions, err = l.prepare(current, change)
		return actions, err
	})
	if err != nil {
		l.outcomeUnknown = failure.ClassOf(err) == failure.UnknownOutcome
		l.decided = l.outcomeUnknown
		return "", err
	}
	l.decided, l.committed = true, change.Blocks
	return segment, nil
}

// Close ends the load, even if ctx is cancelled. It removes the work folder and whatever the load's block
// folders hold that was not committed. If the commit's outcome is unknown, it leaves everything for Clean.
func (l *Load) Close(ctx context.Context) error {
	ctx = context.WithoutCancel(ctx)
	l.decided = true
	l.stopHeartbeat()
	if l.outcomeUnknown {
		return nil
	}
	return errors.Join(l.removeUncommitted(ctx), l.base.log.store.RemoveAll(ctx, l.WorkDir()))
}

func (l *Load) removeUncommitted(ctx context.Context) error {
	keep := pathSet{}
	for _, block := range l.committed {
		keep.add(block.Path)
	}
	tree := folderTree(l.base.log)
	partitions, err := tree.partitionFolders(ctx, "", len(l.base.Definition.PartitionBy))
	errs := []error{err}
	for _, partition := range partitions {
		folder, found, err := tree.readLoadFolder(ctx, partition, l.id)
		if found {
			err = tree.sweep(ctx, folder, func(file string) bool { return !keep.has(file) })
		}
		errs = append(errs, err)
	}
	return errors.Join(errs...)
}
