package export

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"math"
	"path"
	"slices"
	"strconv"

	"github.com/carbonload/carbonload/internal/carbon/format"
	"github.com/carbonload/carbonload/internal/carbon/writer"
	"github.com/carbonload/carbonload/internal/failure"
	"github.com/carbonload/carbonload/internal/pipeline"
	"github.com/carbonload/carbonload/internal/storage"
	"github.com/carbonload/carbonload/internal/table"
)

// Describe returns what a task reports of a block. Its footer travels in place of statistics, for Commit to index.
func Describe(block writer.Block) table.Block {
	return table.Block{Size: block.Size, Rows: block.Rows, Pages: block.Pages, Stats: base64.StdEncoding.EncodeToString(block.Footer)}
}

// Commit makes a table of the blocks that an edit adds. An error means that there is none, unless its class is failure.UnknownOutcome.
func (f *Folder) Commit(ctx context.Context, edit table.Edit) (segment string, err error) {
	folders, kept := map[string][]table.Block{}, map[string]bool{}
	for _, block := range edit.Adds {
		if stampOf(block.Path) != f.Stamp() {
			return "", failure.Environment.Errorf("a worker wrote %q, which is no block of this export; give every worker the coordinator's release", block.Path)
		}
		folders[path.Dir(block.Path)], kept[block.Path] = append(folders[path.Dir(block.Path)], block), true
	}
	if err := f.checkClaim(ctx); err != nil {
		return "", err
	}
	if err := f.sweep(ctx, func(file string) bool { return f.isStamped(file) && !kept[file] }); err != nil {
		return "", err
	}
	if err := f.putSegment(ctx, folders, edit.Partial); err != nil {
		return "", err
	}
	return Segment, f.putRoot(ctx)
}

// putSegment writes all that refers to the blocks of each folder. As in CarbonData, no rows make a table with no segment.
func (f *Folder) putSegment(ctx context.Context, folders map[string][]table.Block, partial bool) error {
	loads := []format.Load{}
	if len(folders) > 0 {
		load, err := f.putIndexes(ctx, folders)
		if err != nil {
			return err
		}
		if loads = append(loads, load); partial {
			loads[0].Status = format.PartialSuccess
		}
	}
	err := f.putJSON(ctx, format.StatusFile, loads)
	f.putStatus = !errors.Is(err, fs.ErrExist)
	return err
}

func (f *Folder) putIndexes(ctx context.Context, folders map[string][]table.Block) (format.Load, error) {
	names := slices.Sorted(maps.Keys(folders))
	if len(names) > 1 {
		// Without a schema, CarbonData goes by whatever index files it finds below a folder. One that is no index makes it fail, not read a part.
		guard := storage.Join(f.WorkDir(), "unfinished"+format.MergedIndexExtension)
		if err := storage.WriteFile(ctx, f.tree.Store, guard, []byte{0}); err != nil {
			return format.Load{}, err
		}
	}
	columns, locations, sizes := f.definition.columns(), make([]format.Location, len(names)), make([]int64, len(names))
	err := pipeline.ForEach(len(names), pipeline.StorageCalls, func(i int) error {
		blocks := folders[names[i]]
		name, data, err := f.indexOf(blocks, columns)
		if err != nil {
			return err
		}
		specs := partitionSpecs(f.partitionBy, blocks[0].PartitionValues, escapeForSegment)
		locations[i], sizes[i] = locationOf(name, specs), int64(len(data))
		return f.tree.Store.PutIfAbsent(ctx, f.tree.Locate(path.Join(names[i], name)), data)
	})
	if err != nil {
		return format.Load{}, err
	}
	segment := format.Segment{Locations: map[string]format.Location{}}
	var dataSize, indexSize int64
	for i, name := range names {
		segment.Locations["/"+name], indexSize = locations[i], indexSize+sizes[i]
		for _, block := range folders[name] {
			dataSize += block.Size
		}
	}
	load := format.Load{
		Name: Segment, Status: format.Success, SegmentFile: segmentFileName(f.Stamp()),
		StartTime: strconv.FormatInt(f.Stamp(), 10), Time: strconv.FormatInt(f.Stamp(), 10),
		DataSize: strconv.FormatInt(dataSize, 10), IndexSize: strconv.FormatInt(indexSize, 10),
	}
	return load, f.putJSON(ctx, path.Join(format.SegmentsFolder, load.SegmentFile), segment)
}

func locationOf(index string, partitions []string) format.Location {
	location := format.Location{Files: []string{}, Partitions: append([]string{}, partitions...), Status: format.Success, Relative: true}
	if path.Ext(index) == format.MergedIndexExtension {
		location.MergedFile = index
	} else {
		location.Files = []string{index}
	}
	return location
}

// indexOf returns the one index file of a folder's blocks, so that they appear all at once. Those of several tasks need a merged one.
func (f *Folder) indexOf(blocks []table.Block, columns []format.Column) (name string, data []byte, err error) {
	var names []string
	var contents [][]byte
	for len(blocks) > 0 {
		name, count := indexName(blocks[0].Path), 1
		for count < len(blocks) && indexName(blocks[count].Path) == name {
			count++
		}
		if data, err = f.taskIndex(blocks[:count], columns); err != nil {
			return "", nil, err
		}
		names, contents, blocks = append(names, name), append(contents, data), blocks[count:]
	}
	if len(names) == 1 {
		return names[0], contents[0], nil
	}
	data = format.Append(nil, format.MergedNames{Names: names})
	return mergedIndexName(f.Stamp()), format.Append(data, format.MergedContents{Contents: contents}), nil
}

func (f *Folder) taskIndex(blocks []table.Block, columns []format.Column) ([]byte, error) {
	head := format.IndexHead{Version: format.Version, Columns: columns, Counts: format.Counts{Columns: int32(len(columns))}, SchemaTime: f.Stamp(), Sorted: true}
	var entries []byte
	for _, block := range blocks {
		var footer format.Footer
		data, err := base64.StdEncoding.DecodeString(block.Stats)
		if err == nil {
			_, err = format.Unmarshal(data, &footer, math.MaxInt64)
		}
		if err != nil {
			return nil, fmt.Errorf("the report of the block %q cannot be read: %w", block.Path, err)
		}
		head.Sorted = head.Sorted && footer.Sorted
		for i, blocklet := range footer.Blocklets {
			entries = format.Append(entries, format.IndexEntry{
				Rows: footer.Rows, File: path.Base(block.Path), FileSize: block.Size,
				FooterOffset: footer.Blocklets[len(footer.Blocklets)-1].End, Index: footer.Indexes[i], Blocklet: blocklet,
			})
		}
	}
	return append(format.Append(nil, head), entries...), nil
}

func (f *Folder) putJSON(ctx context.Context, file string, value any) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return f.tree.Store.PutIfAbsent(ctx, f.tree.Locate(file), data)
}

// putRoot is the commit. It takes the schema back if the folder has changed hands, since the blocks may be gone then.
func (f *Folder) putRoot(ctx context.Context) error {
	if err := context.Cause(ctx); err != nil {
		return err
	}
	ctx, location := context.WithoutCancel(ctx), f.tree.Locate(format.SchemaFile)
	err := f.tree.Store.PutIfAbsent(ctx, location, format.Append(nil, f.definition.root(f.ID(), f.Stamp())))
	if errors.Is(err, fs.ErrExist) || storage.HadNoEffect(err) {
		return err
	}
	if f.putSchema = true; err == nil {
		if err = f.checkClaim(ctx); err != nil && f.tree.Store.Remove(ctx, location) == nil {
			f.putSchema = false
			return err
		}
	}
	if f.unsure = err != nil; f.unsure {
		return failure.UnknownOutcome.Errorf("the export may or may not be whole: %w; run it again, which is refused if it is", err)
	}
	return nil
}

func (f *Folder) checkClaim(ctx context.Context) error {
	held, err := f.holdsClaim(ctx)
	if err == nil && !held {
		err = failure.Conflict.Errorf("another export took over %q while this one seemed to have stopped", f.tree.Table)
	}
	return err
}
