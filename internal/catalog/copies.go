package catalog

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"slices"

	"github.com/carbonload/carbonload/internal/failure"
	"github.com/carbonload/carbonload/internal/pipeline"
	"github.com/carbonload/carbonload/internal/storage"
	"github.com/carbonload/carbonload/internal/table/loaddir"
	"github.com/carbonload/carbonload/pkg/ddl"
)

// Copies holds the files of a staging table that has no LOCATION:
//
//	<number>-<load id>/[col=value/...]<number>-<name>   the files of one LOAD DATA; the numbers keep their order
//	<number>.json                                       its record, whose appearance commits it
type Copies struct {
	store  storage.Store
	folder string
}

// Copies returns those of a staging table without Paths.
func (c Catalog) Copies(name ddl.TableName, staging *Staging) Copies {
	return Copies{c.store, storage.Join(c.warehouse, name.Database, staging.Copies)}
}

// stagedLoad is the record of one LOAD DATA.
type stagedLoad struct {
	ID string `json:"id"`
	// After counts the loads that were committed before this one began.
	After int `json:"after"`
	// Partition is the path of its col=value folders, or empty.
	Partition string `json:"partition,omitempty"`
	// Overwrite ends the earlier loads of the same Partition.
	Overwrite bool `json:"overwrite,omitempty"`
}

func (c Copies) folderOf(load stagedLoad) string {
	return storage.Join(c.folder, fmt.Sprintf("%07d-%s", load.After, load.ID))
}

func (c Copies) record(number int) string {
	return storage.Join(c.folder, fmt.Sprintf("%d.json", number))
}

// loads returns the loads whose files count, those that were overwritten, and the number of the next record.
func (c Copies) loads(ctx context.Context) (live, replaced []stagedLoad, next int, err error) {
	for ; ; next++ {
		text, err := storage.ReadFile(ctx, c.store, c.record(next))
		if errors.Is(err, fs.ErrNotExist) {
			return live, replaced, next, nil
		}
		if err != nil {
			return nil, nil, 0, err
		}
		var load stagedLoad
		if json.Unmarshal(text, &load) != nil || !loaddir.IsID(load.ID) {
			return nil, nil, 0, failure.Environment.Errorf("%q is damaged; drop the staging table and load it again", c.record(next))
		}
		live = slices.DeleteFunc(live, func(earlier stagedLoad) bool {
			ends := load.Overwrite && earlier.Partition == load.Partition
			if ends {
				replaced = append(replaced, earlier)
			}
			return ends
		})
		live = append(live, load)
	}
}

// Folders returns the folder of each load whose files count, oldest first.
func (c Copies) Folders(ctx context.Context) (folders []string, err error) {
	live, _, _, err := c.loads(ctx)
	for _, load := range live {
		folders = append(folders, c.folderOf(load))
	}
	return folders, err
}

// Add copies files into a partition, all of them or none.
func (c Copies) Add(ctx context.Context, locations []string, partition string, overwrite bool) (err error) {
	load := stagedLoad{ID: loaddir.NewID(), Partition: partition, Overwrite: overwrite}
	if _, _, load.After, err = c.loads(ctx); err != nil {
		return err
	}
	err = pipeline.ForEach(len(locations), pipeline.StorageCalls, func(i int) error {
		name := fmt.Sprintf("%07d-%s", i, storage.Base(locations[i]))
		return c.copy(ctx, locations[i], storage.Join(c.folderOf(load), path.Join(partition, name)))
	})
	if err == nil {
		err = c.commit(ctx, load)
	}
	if err != nil && failure.ClassOf(err) != failure.UnknownOutcome {
		_ = c.store.RemoveAll(context.WithoutCancel(ctx), c.folderOf(load)) // DROP TABLE takes what stays.
	}
	if err == nil && overwrite {
		_, replaced, _, _ := c.loads(ctx) // The same holds here.
		for _, earlier := range replaced {
			_ = c.store.RemoveAll(ctx, c.folderOf(earlier))
		}
	}
	return err
}

func (c Copies) copy(ctx context.Context, from, to string) error {
	original, err := c.store.Open(ctx, from)
	if err != nil {
		return err
	}
	defer original.Close()
	copied, err := c.store.Create(ctx, to, storage.CreateOptions{Durable: true})
	if err != nil {
		return err
	}
	defer copied.Abort()
	before := original.Info()
	size, err := io.CopyBuffer(struct{ io.Writer }{copied}, io.NewSectionReader(original, 0, before.Size), make([]byte, 1<<20))
	if err != nil {
		return err
	}
	if after, err := c.store.Stat(ctx, from); err != nil || size != after.Size || !after.Same(before) {
		return errors.Join(failure.InputChanged.Errorf("the input %q changed during the load; load it again once nothing writes to it", from), err)
	}
	return copied.Close()
}

func (c Copies) commit(ctx context.Context, load stagedLoad) error {
	record, err := json.Marshal(load)
	if err != nil {
		return err
	}
	for {
		live, replaced, next, err := c.loads(ctx)
		if err != nil || slices.Contains(live, load) || slices.Contains(replaced, load) { // A repeated request can collide with its own first try.
			return err
		}
		switch err := c.store.PutIfAbsent(ctx, c.record(next), record); {
		case errors.Is(err, fs.ErrExist):
		case err == nil || storage.HadNoEffect(err):
			return err
		default:
			return failure.UnknownOutcome.Errorf("cannot tell whether the files were added; check the staging table before repeating the load: %w", err)
		}
	}
}

func (c Copies) removeAll(ctx context.Context) error { return c.store.RemoveAll(ctx, c.folder) }
