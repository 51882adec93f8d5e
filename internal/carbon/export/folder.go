// Package export makes a folder into a CarbonData table of one segment.
//
// Workers write blocks straight to their places, where nothing refers to them. The commit adds the indexes and
// Metadata, and last of all the schema, by which CarbonData knows a table.
//
// While it runs, an export has a claim in the folder's _carbonload, with the stamp that its files have in their names.
// That is how the next export tells what a killed one left from what the user put there.
package export

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"sync"
	"time"

	"github.com/carbonload/carbonload/internal/carbon/format"
	"github.com/carbonload/carbonload/internal/failure"
	"github.com/carbonload/carbonload/internal/pipeline"
	"github.com/carbonload/carbonload/internal/storage"
	"github.com/carbonload/carbonload/internal/table"
	"github.com/carbonload/carbonload/internal/table/loaddir"
	"github.com/carbonload/carbonload/pkg/schema"
)

// claim is one export's hold on the folder. Claims are numbered, and each ends the one before.
type claim struct {
	ID    string `json:"id"`
	Stamp int64  `json:"stamp"`
}

func claimFile(number int) string { return fmt.Sprintf("%s/export-%d", loaddir.WorkRoot, number) }

// Folder is the right to write one table into a folder. It is not safe for concurrent use.
type Folder struct {
	tree       loaddir.Tree
	definition Definition
	// partitionBy is spelled as the values of blocks are.
	partitionBy []schema.Column
	// existed says that the folder itself is the user's.
	existed bool
	// earlier holds the claims of exports that never ended. This one's is the next.
	earlier       []claim
	claim         claim
	stopHeartbeat func() error
	// putStatus says that the status file may be this export's, and putSchema that the table may be whole.
	putStatus, putSchema bool
	// unsure says that it may as well not be.
	unsure bool
}

// Begin claims a folder that is new, empty, or holds only what unfinished exports left, which it deletes.
func Begin(ctx context.Context, store storage.Store, location string, from schema.Table) (*Folder, error) {
	definition, err := Define(from)
	if err != nil {
		return nil, err
	}
	f := &Folder{tree: loaddir.Tree{Store: store, Table: location}, definition: definition, partitionBy: from.PartitionBy}
	leftovers, err := f.inspect(ctx)
	if err != nil {
		return nil, err
	}
	f.claim = claim{ID: loaddir.NewID(), Stamp: time.Now().UnixMilli()}
	for _, earlier := range f.earlier {
		f.claim.Stamp = max(f.claim.Stamp, earlier.Stamp+1)
	}
	stop, err := f.tree.StartHeartbeat(ctx, f.ID())
	if err != nil {
		return nil, errors.Join(err, f.leave(context.WithoutCancel(ctx)))
	}
	f.stopHeartbeat = sync.OnceValue(stop)
	if err := f.takeOver(ctx, leftovers); err != nil {
		return nil, errors.Join(err, f.stopHeartbeat(), f.leave(context.WithoutCancel(ctx)))
	}
	return f, nil
}

// inspect refuses a folder that is not free, and else returns what earlier exports left in it.
func (f *Folder) inspect(ctx context.Context) (leftovers contents, err error) {
	info, err := f.tree.Store.Stat(ctx, f.tree.Table)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return contents{}, nil
	case err != nil:
		return contents{}, err
	case !info.IsDir:
		return contents{}, failure.Usage.Errorf("%q is a file; export to a folder that is new or empty", f.tree.Table)
	}
	f.existed = true
	if err := f.checkNoTable(ctx); err != nil {
		return contents{}, err
	}
	for {
		earlier, err := f.readClaim(ctx, len(f.earlier))
		if err != nil {
			return contents{}, err
		}
		if earlier == (claim{}) {
			break
		}
		f.earlier = append(f.earlier, earlier)
	}
	if err := f.checkNoneRunning(ctx); err != nil {
		return contents{}, err
	}
	if leftovers, err = f.list(ctx, f.isLeftover); err == nil && len(leftovers.others) > 0 {
		err = failure.Usage.Errorf("%q is not empty: it holds %q; export to a folder that is new or empty", f.tree.Table, slices.Min(leftovers.others))
	}
	return leftovers, err
}

func (f *Folder) checkNoTable(ctx context.Context) error {
	entries, err := f.tree.Store.List(ctx, f.tree.Table)
	if err != nil || !slices.ContainsFunc(entries, func(e storage.Entry) bool { return e.IsDir && e.Name == format.MetadataFolder }) {
		return err
	}
	if _, err = f.tree.Store.Stat(ctx, f.tree.Locate(format.SchemaFile)); errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	return failure.Usage.Errorf("%q is not empty: it holds a CarbonData table already; export to a folder that is new or empty", f.tree.Table)
}

// checkNoneRunning gives no grace to an export that may only be paused: if it goes on, its commit finds the next claim.
func (f *Folder) checkNoneRunning(ctx context.Context) error {
	ids, err := f.tree.WorkFolders(ctx)
	if err != nil {
		return err
	}
	return pipeline.ForEach(len(ids), pipeline.StorageCalls, func(i int) error {
		silent, err := f.tree.Silent(ctx, ids[i])
		if err == nil && !silent {
			return f.takenError()
		}
		return err
	})
}

func (f *Folder) takenError() error {
	return failure.Conflict.Errorf("another statement is writing to %q; export to a folder that is new or empty", f.tree.Table)
}

// readClaim returns the zero claim if there is none.
func (f *Folder) readClaim(ctx context.Context, number int) (found claim, err error) {
	location := f.tree.Locate(claimFile(number))
	data, err := storage.ReadFile(ctx, f.tree.Store, location)
	if errors.Is(err, fs.ErrNotExist) {
		return claim{}, nil
	}
	if err == nil && json.Unmarshal(data, &found) != nil {
		err = failure.Usage.Errorf("%q is damaged; export to a folder that is new or empty", location)
	}
	return found, err
}

// takeOver makes the claim, and only then looks for a schema. Commit does the two in the other
// order, so a paused export and the one that deletes its blocks cannot both succeed.
func (f *Folder) takeOver(ctx context.Context, leftovers contents) error {
	data, _ := json.Marshal(f.claim) // It is plain data.
	err := f.tree.Store.PutIfAbsent(ctx, f.tree.Locate(claimFile(len(f.earlier))), data)
	if errors.Is(err, fs.ErrExist) {
		return f.takenError()
	}
	if err == nil {
		err = f.checkNoTable(ctx)
	}
	if err == nil {
		err = f.remove(ctx, leftovers)
	}
	return err
}

// holdsClaim reports whether no other export has taken the folder over.
func (f *Folder) holdsClaim(ctx context.Context) (bool, error) {
	next, nextErr := f.readClaim(ctx, len(f.earlier)+1)
	own, ownErr := f.readClaim(ctx, len(f.earlier))
	return next == claim{} && own == f.claim, errors.Join(nextErr, ownErr)
}

// ID is unique, and safe in paths and NATS subjects.
func (f *Folder) ID() string { return f.claim.ID }

// Stamp is the time of the export in milliseconds since 1970. No other export to the folder has the same.
func (f *Folder) Stamp() int64 { return f.claim.Stamp }

// WorkDir is the absolute location of a folder for the export's plans and runs.
func (f *Folder) WorkDir() string { return f.tree.WorkDir(f.ID()) }

// Discard does nothing, since Commit and Close find unwanted blocks by their names.
func (*Folder) Discard(...table.Block) {}

// Close ends the export, even if ctx is cancelled. Unless the table may be whole, it deletes all that the export wrote.
func (f *Folder) Close(ctx context.Context) error {
	ctx = context.WithoutCancel(ctx)
	stopErr := f.stopHeartbeat()
	var err error
	if !f.putSchema {
		err = f.sweep(ctx, func(file string) bool { return f.isStamped(file) || f.putStatus && file == format.StatusFile })
	}
	if err == nil && !f.unsure {
		err = f.release(ctx)
	}
	if err != nil || f.unsure { // The claims stay, so that the next export knows what to delete.
		f.tree.Disown(ctx, f.ID())
	}
	return errors.Join(stopErr, err)
}

// release removes the claims, with the work folders of this export and those before it.
func (f *Folder) release(ctx context.Context) error {
	held, err := f.holdsClaim(ctx)
	if held && err == nil {
		err = f.tree.Store.RemoveAll(ctx, f.tree.Locate(loaddir.WorkRoot))
	}
	return errors.Join(err, f.leave(ctx))
}

// leave removes the work folder, and what was made only to hold it.
func (f *Folder) leave(ctx context.Context) error {
	err := f.tree.RemoveWork(ctx, f.ID())
	if f.tree.RemoveIfEmpty(ctx, loaddir.WorkRoot); !f.existed {
		f.tree.RemoveIfEmpty(ctx, "")
	}
	return err
}
