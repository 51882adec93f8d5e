package folder

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/carbonload/carbonload/internal/carbon/format"
	"github.com/carbonload/carbonload/internal/failure"
	"github.com/carbonload/carbonload/internal/pipeline"
	"github.com/carbonload/carbonload/internal/storage"
)

// liveBlocks goes by the table's status alone: the folders also hold segments that were compacted or deleted.
func (t *Table) liveBlocks(ctx context.Context) ([]Block, error) {
	status, loads, err := t.readStatus(ctx)
	if err != nil || len(loads) == 0 {
		return nil, err
	}
	updates, err := t.readUpdates(ctx, loads[0].UpdatesFile)
	if err != nil {
		return nil, err
	}
	var live []format.Load
	seen := map[string]bool{}
	for _, load := range loads {
		switch isLive, err := judge(load, status); {
		case err != nil:
			return nil, err
		case isLive && seen[load.Name]:
			return nil, damaged(status, fmt.Errorf("it has the segment %.40q twice", load.Name))
		case isLive:
			live, seen[load.Name] = append(live, load), true
		}
	}
	blocks := make([][]Block, len(live))
	err = pipeline.ForEach(len(live), pipeline.StorageCalls, func(i int) (err error) {
		if blocks[i], err = t.blocksOf(ctx, live[i]); err == nil {
			blocks[i], err = t.applyUpdates(ctx, live[i], blocks[i], updates)
		}
		return err
	})
	return slices.Concat(blocks...), err
}

// readStatus returns no loads for a table that has never had one.
func (t *Table) readStatus(ctx context.Context) (location string, loads []format.Load, err error) {
	location = storage.Join(t.location, format.StatusFile)
	if version := t.Stored.Properties["latestversion"]; version != "" {
		location = nameIn(storage.Dir(location), storage.Base(location)+"_"+version)
		err = t.files.readJSON(ctx, location, &loads)
		return location, loads, err
	}
	absent := t.files.readJSON(ctx, location, &loads)
	if !errors.Is(absent, fs.ErrNotExist) {
		return location, loads, absent
	}
	for _, sign := range []string{format.SegmentsFolder, "Fact/Part0"} {
		entries, err := t.files.list(ctx, storage.Join(t.location, sign))
		if len(entries) > 0 {
			return location, nil, absent
		} else if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return location, nil, err
		}
	}
	return location, nil, nil
}

// judge refuses a segment that is live but cannot be read.
func judge(load format.Load, status string) (live bool, err error) {
	switch load.Status {
	case format.MarkedForDelete, format.Compacted, format.Failure, format.InsertInProgress, format.OverwriteInProgress:
		return false, nil
	case format.Streaming, format.StreamingFinish:
		return false, failure.BadInput.Errorf("%q: segment %.40q is a streaming segment, which is not read; have CarbonData convert it with ALTER TABLE ... FINISH STREAMING and then ALTER TABLE ... COMPACT 'streaming'", status, load.Name)
	case format.Success, format.PartialSuccess, format.MarkedForUpdate:
	default:
		return false, damaged(status, fmt.Errorf("segment %.40q has the status %.40q", load.Name, load.Status))
	}
	switch strings.ToLower(load.FileFormat) {
	case "", "columnar_v3", "carbon", "carbondata":
		return true, nil
	}
	return false, failure.BadInput.Errorf("%q: segment %.40q has the format %.40q, which is not read as part of a CarbonData table; have CarbonData copy the table with INSERT ... SELECT, and read the copy", status, load.Name, load.FileFormat)
}

// blocksOf returns the data files that a segment's indexes list.
func (t *Table) blocksOf(ctx context.Context, load format.Load) (blocks []Block, err error) {
	indexes, err := t.indexesOf(ctx, load)
	if errors.Is(err, fs.ErrNotExist) && load.DataSize == "0" { // a load of no rows
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	for _, location := range indexes {
		found, err := t.files.readIndex(ctx, location, false)
		if err != nil {
			return nil, err
		}
		blocks = append(blocks, found.blocks...)
	}
	return distinct(blocks), nil
}

func distinct(blocks []Block) []Block {
	slices.SortFunc(blocks, func(a, b Block) int { return cmp.Compare(a.Location, b.Location) })
	return slices.CompactFunc(blocks, func(a, b Block) bool { return a.Location == b.Location })
}

func (t *Table) indexesOf(ctx context.Context, load format.Load) (indexes []string, err error) {
	if load.SegmentFile == "" {
		return t.indexesInFolder(ctx, nameIn(storage.Join(t.location, "Fact/Part0"), "Segment_"+load.Name))
	}
	var segment format.Segment
	file := nameIn(storage.Join(t.location, format.SegmentsFolder), load.SegmentFile)
	if err := t.files.readJSON(ctx, file, &segment); err != nil {
		return nil, err
	} else if segment.Locations == nil {
		return nil, damaged(file, errors.New("it has no locations"))
	}
	for _, key := range slices.Sorted(maps.Keys(segment.Locations)) {
		location := segment.Locations[key]
		names := location.Files
		if location.MergedFile != "" { // Files may still name those that were merged.
			names = []string{location.MergedFile}
		}
		if location.Status == format.MarkedForDelete { // a partition that was dropped or overwritten
			continue
		} else if location.Status != format.Success || len(names) == 0 && load.DataSize != "0" {
			return nil, damaged(file, fmt.Errorf("%.200q has the status %.40q and %d index files", key, location.Status, len(names)))
		}
		folder, err := t.locate(key, location.Relative, file)
		if err != nil {
			return nil, err
		}
		if location.MergedFile != "" && len(location.Files) > 0 {
			entries, err := t.files.list(ctx, folder)
			if err != nil {
				return nil, missing(err, folder)
			}
			names = append(names, slices.DeleteFunc(location.Files, func(name string) bool { _, found := find(entries, name); return !found })...)
		}
		for _, name := range names {
			indexes = append(indexes, nameIn(folder, name))
		}
	}
	return indexes, nil
}

// indexesInFolder is for a segment that is older than segment files. Of its merged indexes only the newest counts.
func (t *Table) indexesInFolder(ctx context.Context, folder string) (indexes []string, err error) {
	entries, err := t.files.list(ctx, folder)
	if err != nil {
		return nil, missing(err, folder)
	}
	merged, newest := "", int64(-1)
	for _, name := range indexesIn(entries) {
		if _, stamp := splitName(name); strings.HasSuffix(name, format.IndexExtension) {
			indexes = append(indexes, storage.Join(folder, name))
		} else if stamp > newest {
			merged, newest = name, stamp
		}
	}
	if merged != "" {
		indexes = append(indexes, storage.Join(folder, merged))
	}
	if len(indexes) == 0 {
		return nil, missing(fs.ErrNotExist, storage.Join(folder, "*"+format.IndexExtension))
	}
	return indexes, nil
}

// locate finds a folder that a segment file names. A table's files cannot send the reader, with its credentials, to another server.
func (t *Table) locate(written string, relative bool, file string) (string, error) {
	if relative {
		return storage.Join(t.location, path.Clean("/"+written)), nil
	}
	own, far := storage.ParseURL(t.location), storage.ParseURL(written)
	sameKind := cmp.Or(own.Scheme, "file") == far.Scheme || strings.HasPrefix(own.Scheme, "s3") && strings.HasPrefix(far.Scheme, "s3")
	if far.Scheme != "" && (!sameKind || far.Authority != "" && far.Authority != own.Authority) {
		far.Authority = far.Authority[strings.LastIndexByte(far.Authority, '@')+1:]
		return "", failure.BadInput.Errorf("%q puts a segment at %.200q, which is not in the table's own store, and so is not read; if the two are one store, give the table with that address", file, far)
	}
	own.Path = path.Clean("/" + far.Path)
	return own.String(), nil
}
