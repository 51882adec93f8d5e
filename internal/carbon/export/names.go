package export

import (
	"fmt"
	"hash/fnv"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/carbonload/carbonload/internal/carbon/format"
	"github.com/carbonload/carbonload/pkg/schema"
)

// CarbonData parses these names. All that an export makes, but for the schema and the status, hold its stamp.
const (
	// Segment is the id of an export's one segment.
	Segment = "0"
	// SegmentFolder holds the blocks of a table that has no partitions.
	SegmentFolder = "Fact/Part0/Segment_" + Segment
)

// Task is one attempt at one range. CarbonData takes the blocks of a task for one sorted run.
type Task struct {
	// Stamp is Folder.Stamp.
	Stamp   int64
	Range   int
	Attempt string
}

// BlockName returns the name of a block. No two attempts share a name, so a block is written where it will stay.
func (t Task) BlockName(index int, compressor schema.Compressor) string {
	attempt := fnv.New64a()
	attempt.Write([]byte(t.Attempt))
	// A task's number must fit an int64. With a fixed width, names sort as their ranges do.
	return fmt.Sprintf("part-%d-1%05d%012d_batchno0-0-%s-%d.%s.carbondata", index, t.Range, attempt.Sum64()%1e12, Segment, t.Stamp, compressor)
}

// indexName returns the name of the index that lists a block, and the others of its task.
func indexName(blockPath string) string {
	parts := strings.SplitN(path.Base(blockPath), "-", 3)
	task, _, _ := strings.Cut(parts[len(parts)-1], ".")
	return task + format.IndexExtension
}

func mergedIndexName(stamp int64) string {
	return fmt.Sprintf("%s_%d.carbonindexmerge", Segment, stamp)
}

func segmentFileName(stamp int64) string { return fmt.Sprintf("%s_%d.segment", Segment, stamp) }

var stampedName = regexp.MustCompile(`^(?:(?:part-\d+-)?\d+_batchno0-0-0-|0_)(\d+)\.(?:\w+\.carbondata|carbonindex|carbonindexmerge|segment)$`)

// stampOf returns the stamp in a file's name, or 0.
func stampOf(file string) (stamp int64) {
	if match := stampedName.FindStringSubmatch(path.Base(file)); match != nil {
		stamp, _ = strconv.ParseInt(match[1], 10, 64)
	}
	return stamp
}

// mayMake reports whether an export could have made a folder.
func mayMake(folder string) bool {
	return slices.Contains([]string{"Fact", path.Dir(SegmentFolder), SegmentFolder, format.MetadataFolder, format.SegmentsFolder}, folder) ||
		strings.Contains(path.Base(folder), "=")
}
