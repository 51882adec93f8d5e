package compact

import (
	"slices"
	"time"

	"github.com/carbonload/carbonload/internal/failure"
	"github.com/carbonload/carbonload/internal/table"
	"github.com/carbonload/carbonload/pkg/schema"
)

// Policy chooses the next segments to merge, or returns nil.
type Policy func(*table.Snapshot, schema.Settings) *Choice

// Minor chooses the oldest segments that fill a level of COMPACTION_LEVEL_THRESHOLD, or returns nil.
func Minor(s *table.Snapshot, settings schema.Settings) *Choice {
	var levels [len(settings.CompactionLevelThreshold)][]table.Segment
	for _, segment := range candidates(s, settings) {
		level := segment.Level()
		tooLarge := settings.MinorCompactionSize > 0 && segment.Size >= settings.MinorCompactionSize
		if level >= len(levels) || segment.Major || tooLarge {
			continue
		}
		levels[level] = append(levels[level], segment)
		if count := len(levels[level]); count > 1 && count == settings.CompactionLevelThreshold[level] {
			return choiceOf(s, levels[level])
		}
	}
	return nil
}

// Major chooses the oldest run of segments that together stay below MAJOR_COMPACTION_SIZE, or returns nil.
func Major(s *table.Snapshot, settings schema.Settings) *Choice {
	run := oldestRun(candidates(s, settings), func(run []table.Segment) bool {
		var size int64
		for _, segment := range run {
			size += segment.Size
		}
		return size < settings.MajorCompactionSize
	})
	if run == nil {
		return nil
	}
	choice := choiceOf(s, run)
	choice.Major = true
	return choice
}

// Custom chooses exactly these segments, which must all be live.
func Custom(s *table.Snapshot, ids []string) (*Choice, error) {
	if len(ids) == 0 || slices.Contains(ids, table.ExternalSegment) {
		return nil, failure.Usage.Errorf("a CUSTOM compaction takes the ids of segments that carbonload wrote; SHOW SEGMENTS lists them")
	}
	segments, err := s.LiveSegments(ids)
	if err != nil {
		return nil, err
	}
	return choiceOf(s, segments), nil
}

// candidates returns the segments with blocks, less those that COMPACTION_PRESERVE_SEGMENTS
// and ALLOWED_COMPACTION_DAYS rule out.
func candidates(s *table.Snapshot, settings schema.Settings) []table.Segment {
	segments := slices.DeleteFunc(s.Segments(), func(segment table.Segment) bool {
		return len(segment.Blocks) == 0 || segment.ID == table.ExternalSegment
	})
	segments = segments[:max(0, len(segments)-settings.CompactionPreserveSegments)]
	if settings.AllowedCompactionDays == 0 {
		return segments
	}
	window := time.Duration(settings.AllowedCompactionDays) * 24 * time.Hour
	return oldestRun(segments, func(run []table.Segment) bool {
		// A merged segment started with its compaction, which may be after the segments that follow it.
		return run[len(run)-1].Started.Sub(run[0].Started).Abs() < window
	})
}

// oldestRun returns the first run of two or more neighbors that fits, grown as far as it does, or nil.
func oldestRun(segments []table.Segment, fits func(run []table.Segment) bool) []table.Segment {
	for start := range segments {
		end := start + 1
		for end < len(segments) && fits(segments[start:end+1]) {
			end++
		}
		if end-start >= 2 {
			return segments[start:end]
		}
	}
	return nil
}
