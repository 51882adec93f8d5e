package folder

import (
	"context"
	"errors"
	"io/fs"
	"strings"

	"github.com/carbonload/carbonload/internal/carbon/format"
	"github.com/carbonload/carbonload/internal/storage"
)

// blockKey tells a data file from all others of its table.
type blockKey struct{ segment, stem string }

// readUpdates reads what DELETE and UPDATE have done. A stem may have several data files, each with an entry.
func (t *Table) readUpdates(ctx context.Context, name string) (map[blockKey][]format.Update, error) {
	if name == "" {
		return nil, nil
	}
	var list []format.Update
	location := nameIn(storage.Join(t.location, format.MetadataFolder), name)
	if err := t.files.readJSON(ctx, location, &list); err != nil {
		return nil, err
	}
	updates := map[blockKey][]format.Update{}
	for _, update := range list {
		if update.Segment == "" || update.Block == "" || update.File == "" || update.Status != "" && update.Status != format.Success && !isDead(update) {
			return nil, damaged(location, errors.New("an entry lacks its segment or its block, or has an unknown status"))
		}
		stem, _ := splitName(update.File)
		key := blockKey{update.Segment, stem}
		updates[key] = append(updates[key], update)
	}
	return updates, nil
}

func isDead(update format.Update) bool {
	return update.Status == format.MarkedForDelete || update.Status == format.Compacted
}

// applyUpdates drops those of a segment's blocks that have no live row, and gives the others their deltas.
func (t *Table) applyUpdates(ctx context.Context, load format.Load, blocks []Block, updates map[blockKey][]format.Update) ([]Block, error) {
	var live []Block
	for _, block := range blocks {
		stem, stamp := splitName(storage.Base(block.Location))
		dead := isAborted(load, stamp)
		for _, update := range updates[blockKey{load.Name, stem}] {
			if _, of := splitName(update.File); of != stamp || dead {
				continue
			}
			if dead = isDead(update); !dead {
				deltas, err := t.deltasOf(ctx, storage.Dir(block.Location), update)
				if err != nil {
					return nil, err
				}
				block.Deltas = append(block.Deltas, deltas...)
			}
		}
		if !dead {
			live = append(live, block)
		}
	}
	return live, nil
}

// isAborted reports whether a data file was written by an UPDATE that never committed.
// Before CarbonData 2.2 an UPDATE put its rows into the segment of the old ones.
func isAborted(load format.Load, stamp int64) bool {
	start, first, last := timeOf(load.StartTime), timeOf(load.FirstUpdate), timeOf(load.LastUpdate)
	return load.Path == "" && start > 0 && first > 0 && last > 0 && (stamp > last || stamp > start && stamp < first)
}

// deltasOf names the deltas that count. Others may lie beside them: merged ones, and those of statements that failed.
func (t *Table) deltasOf(ctx context.Context, folder string, update format.Update) (names []string, err error) {
	stamps := update.Stamps
	if update.FirstStamp == update.LastStamp {
		stamps = []string{update.LastStamp}
	}
	for _, stamp := range stamps {
		names = append(names, update.Block+"-"+stamp+format.DeltaExtension)
	}
	if len(names) > 0 {
		return names, nil
	}
	entries, err := t.files.list(ctx, folder)
	if err != nil {
		return nil, missing(err, folder)
	}
	for _, entry := range entries {
		stem, stamp := splitName(entry.Name)
		if strings.HasSuffix(entry.Name, format.DeltaExtension) && stem == update.Block && stamp >= timeOf(update.FirstStamp) && stamp <= timeOf(update.LastStamp) {
			names = append(names, entry.Name)
		}
	}
	if len(names) == 0 {
		return nil, missing(fs.ErrNotExist, nameIn(folder, update.Block+"-"+update.LastStamp+format.DeltaExtension))
	}
	return names, nil
}
