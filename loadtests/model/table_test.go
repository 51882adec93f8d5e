//go:build integration && linux

package model

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
)

// record is a row of the table, or of an input file. A Seq of 0 is NULL.
type record struct {
	ID, V, Seq int64
	P          string
	// deletes is the input's op = 'D'.
	deletes bool
}

// file is one content of an input file. No two contents of one path have the same size.
type file struct {
	path string
	size int64
	rows []record
}

// state is the table in memory. Its methods take a copy, and change no slice or map in place.
type state struct {
	rows   []record
	labels []string
	// loaded is the record of files, each as "path size rows".
	loaded []string
	// sizes has the sizes with which each path is on record.
	sizes map[string][]int64
}

func (s state) String() string {
	rows := slices.SortedFunc(slices.Values(s.rows), func(a, b record) int {
		return cmp.Or(cmp.Compare(a.ID, b.ID), cmp.Compare(a.V, b.V), cmp.Compare(a.Seq, b.Seq), cmp.Compare(a.P, b.P))
	})
	text := fmt.Appendf(nil, "labels %v\nfiles %q\n", slices.Sorted(slices.Values(s.labels)), slices.Sorted(slices.Values(s.loaded)))
	for _, row := range rows {
		text = fmt.Appendln(text, row.ID, row.V, row.Seq, row.P)
	}
	return string(text)
}

// report holds the fields that a statement's JSON must have.
type report map[string]any

func failed(code string) report { return report{"status": "failed", "error_code": code} }

// effect is what a statement does to the table, and reports.
type effect func(state) (state, report)

// load is a LOAD or an INSERT.
type load struct {
	files                                   []file
	label, changedFiles                     string
	minRows                                 int
	skipLoaded, overwrite, partitioned      bool
	upsert, bySequence, deletesFlaggedInput bool
}

func (l load) apply(before state) (state, report) {
	if slices.Contains(before.labels, l.label) {
		return before, report{"status": "already_loaded"}
	}
	s, files := before, l.files
	if l.skipLoaded {
		var ok bool
		if s, files, ok = l.takeNewFiles(s); !ok {
			return before, failed("loaded_file_changed")
		} else if len(files) == 0 {
			return before, report{"status": "already_loaded"}
		}
	}
	var input []record
	for _, file := range files {
		input = append(input, file.rows...)
	}
	if len(input) < l.minRows {
		return before, failed("too_few_rows")
	}
	if l.label != "" {
		s.labels = append(slices.Clip(s.labels), l.label)
	}
	says := report{"status": "success", "rows_loaded": len(input)}
	if l.upsert {
		s.rows = l.merge(s.rows, input, says)
		return s, says
	}
	if l.overwrite {
		s, says["rows_removed"] = s.without(func(old record) bool {
			return !l.partitioned || slices.ContainsFunc(input, func(row record) bool { return row.P == old.P })
		})
	}
	s.rows = slices.Concat(s.rows, input)
	return s, says
}

func (l load) takeNewFiles(s state) (_ state, taken []file, ok bool) {
	sizes := map[string][]int64{}
	maps.Copy(sizes, s.sizes)
	for _, file := range l.files {
		switch known := s.sizes[file.path]; {
		case slices.Contains(known, file.size), len(known) > 0 && l.changedFiles == "SKIP":
			continue
		case len(known) > 0 && l.changedFiles != "LOAD":
			return s, nil, false
		}
		taken, sizes[file.path] = append(taken, file), append(slices.Clip(sizes[file.path]), file.size)
		s.loaded = append(slices.Clip(s.loaded), fmt.Sprint(file.path, " ", file.size, " ", len(file.rows)))
	}
	s.sizes = sizes
	return s, taken, true
}

// merge keeps one row for each key of the input: the last of those with the greatest sequence, the table's coming first.
func (l load) merge(rows, input []record, says report) []record {
	type contest struct {
		winner    record
		fromInput bool
		inTable   int
	}
	contests := map[int64]*contest{}
	for _, row := range input {
		contests[row.ID] = &contest{}
	}
	var kept []record
	for i, row := range slices.Concat(rows, input) {
		c, fromInput := contests[row.ID], i >= len(rows)
		if c == nil {
			kept = append(kept, row)
			continue
		}
		if !l.bySequence || row.Seq >= c.winner.Seq {
			c.winner, c.fromInput = row, fromInput
		}
		if !fromInput {
			c.inTable++
		}
	}
	var inserted, updated, deleted int
	for _, c := range contests {
		if c.fromInput && c.winner.deletes && l.deletesFlaggedInput {
			deleted += c.inTable
			continue
		}
		kept, deleted = append(kept, c.winner), deleted+max(0, c.inTable-1)
		if c.inTable == 0 {
			inserted++
		} else if c.fromInput {
			updated++
		}
	}
	says["rows_inserted"], says["rows_updated"], says["rows_deleted"] = inserted, updated, deleted
	return kept
}

func (s state) without(doomed func(record) bool) (_ state, removed int) {
	before := len(s.rows)
	s.rows = slices.DeleteFunc(slices.Clone(s.rows), doomed)
	return s, before - len(s.rows)
}

func deleting(doomed func(record) bool) effect {
	return func(s state) (state, report) {
		s, deleted := s.without(doomed)
		return s, report{"status": "success", "rows_deleted": deleted}
	}
}

func updating(matches func(record) bool, change func(*record)) effect {
	return func(s state) (state, report) {
		s.rows = slices.Clone(s.rows)
		updated := 0
		for i, row := range s.rows {
			if matches(row) {
				change(&s.rows[i])
				updated++
			}
		}
		return s, report{"status": "success", "rows_updated": updated}
	}
}

func noEffect(s state) (state, report) { return s, report{"status": "success"} }
