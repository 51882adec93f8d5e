package delta

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"regexp"
	"strconv"
	"strings"

	"github.com/carbonload/carbonload/internal/storage"
)

const (
	// LogFolder holds the log, in a table's folder.
	LogFolder          = "_delta_log"
	lastCheckpointName = "_last_checkpoint"
	versionDigits      = 20
)

// CommitName returns the name of a version's commit in LogFolder.
func CommitName(version int64) string { return fmt.Sprintf("%020d.json", version) }

func checkpointName(version int64) string { return fmt.Sprintf("%020d.checkpoint.parquet", version) }

var checkpointSuffix = regexp.MustCompile(`^checkpoint(?:\.\d{10}\.(\d{10}))?\.parquet$`)

// splitName splits a name such as 00000000000000000007.json.
func splitName(name string) (version int64, suffix string, ok bool) {
	digits, suffix, _ := strings.Cut(name, ".")
	n, err := strconv.ParseUint(digits, 10, 63)
	return int64(n), suffix, err == nil && len(digits) == versionDigits
}

// auxiliaryName matches what any engine keeps in a log beside the commits: checkpoints of each kind,
// checksums, compacted ranges of commits, the folders of newer protocols, and hidden files.
var auxiliaryName = regexp.MustCompile(`^(?:\d{20}\.(?:crc|checkpoint(?:\.[-.0-9a-f]+)?\.(?:parquet|json)|\d{20}\.compacted\.json)` +
	`|_last_checkpoint|_last_vacuum_info|_sidecars|_commits|_staged_commits|_commit_[-0-9a-f]+\.json\.tmp|\..*\.(?:tmp|crc))$`)

func (l Log) locate(name string) string { return storage.Join(l.Table, LogFolder, name) }

func (l Log) entries(ctx context.Context) ([]storage.Entry, error) {
	entries, err := l.Store.List(ctx, storage.Join(l.Table, LogFolder))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return entries, err
}

// listing says what the log folder holds.
type listing struct {
	// newest is the highest version, or -1 if there is no table.
	newest int64
	// checkpoints has the file names of each checkpoint that has all its parts.
	checkpoints map[int64][]string
	// newestCheckpoint is -1 if there is none.
	newestCheckpoint int64
}

func (l Log) list(ctx context.Context) (listing, error) {
	entries, err := l.entries(ctx)
	found := listing{newest: -1, checkpoints: map[int64][]string{}, newestCheckpoint: -1}
	parts := map[[2]int64][]string{} // by version and number of parts
	for _, entry := range entries {
		version, suffix, ok := splitName(entry.Name)
		if !ok {
			continue
		}
		if suffix == "json" {
			found.newest = max(found.newest, version)
		} else if match := checkpointSuffix.FindStringSubmatch(suffix); match != nil {
			count, _ := strconv.ParseInt(match[1], 10, 64)
			key := [2]int64{version, count}
			if parts[key] = append(parts[key], entry.Name); int64(len(parts[key])) >= count {
				found.checkpoints[version] = parts[key]
				found.newest, found.newestCheckpoint = max(found.newest, version), max(found.newestCheckpoint, version)
			}
		}
	}
	return found, err
}

// TempFiles returns the paths, within the table, of the files that puts are writing or were killed while writing.
func (l Log) TempFiles(ctx context.Context) ([]string, error) {
	entries, err := l.entries(ctx)
	var files []string
	for _, entry := range entries {
		if !entry.IsDir && storage.IsTemp(entry.Name) {
			files = append(files, LogFolder+"/"+entry.Name)
		}
	}
	return files, err
}
