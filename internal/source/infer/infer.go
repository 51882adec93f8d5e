// Package infer finds the names and types of the columns of files, from a sample of them.
//
// Each format adds what it sees of a file to a Shape. Values are judged by the parsers of package
// value, under the load's options, so what is inferred also loads; a type that would alter one is ruled out.
package infer

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/carbonload/carbonload/internal/failure"
	"github.com/carbonload/carbonload/internal/pipeline"
	"github.com/carbonload/carbonload/internal/source"
	"github.com/carbonload/carbonload/internal/value"
	"github.com/carbonload/carbonload/pkg/schema"
)

// Result is what a load needs to read some files.
type Result struct {
	// Columns have as their Comment the name in the files, if that differs by more than case.
	Columns []schema.Column
	// LongStrings names the columns for LONG_STRING_COLUMNS.
	LongStrings []string
	// Settled holds the options that the load needs besides those that were given.
	Settled map[string]string
	// Files are those given, except that an archive which was unpacked has its members in its place.
	Files    []source.File
	Warnings []string
	// Guess is for Spec.Guess. It is nil if every record was seen.
	Guess *source.Guess
}

// inference is one call of Files.
type inference struct {
	reader *source.Reader
	rules  *Rules
	// settledBy holds the file that each of settled is owed to.
	given, settled, settledBy map[string]string

	record Shape
	// files counts, by name, those that have a column. dense holds the names in each that MISSING_COLUMNS concerns.
	files    map[string]int
	dense    []namesOfFile
	sampled  int
	partial  bool
	warnings []string
}

type namesOfFile struct {
	file source.File
	// members counts, for each column, those of its structs.
	members map[string]int
}

// Files infers the columns of listed files. The reader has the given options, which are also parsed, and no columns.
func Files(ctx context.Context, reader *source.Reader, files []source.File, given map[string]string, parsed value.Options) (Result, error) {
	rules, err := NewRules(parsed)
	if err != nil {
		return Result{}, failure.Usage.Mark(err)
	}
	n := &inference{reader: reader, rules: rules, given: given, settled: map[string]string{}, settledBy: map[string]string{}, files: map[string]int{}}
	all, identified, err := n.identify(ctx, files)
	if err != nil {
		return Result{}, err
	}
	var chosen []source.File
	for _, place := range spread(int64(len(identified)), mostFiles) {
		chosen = append(chosen, identified[place])
	}
	n.partial = len(chosen) < len(all)
	if err := n.sampleAll(ctx, chosen); err != nil {
		return Result{}, err
	}
	if len(n.files) == 0 {
		return Result{}, failure.BadInput.Errorf("found no columns in %q or any other file, since none has a record; give a schema", files[0].Location)
	}
	if err := n.addFolders(all); err != nil {
		return Result{}, err
	}
	return n.result(all)
}

// identify opens some of the files. It returns them all, and those that it opened, with members in place of archives.
func (n *inference) identify(ctx context.Context, files []source.File) (all, identified []source.File, err error) {
	places := spread(int64(len(files)), mostFiles)
	members, warnings := make([][]source.File, len(places)), make([][]string, len(places))
	err = pipeline.ForEach(len(places), n.reader.Width(files[0]), func(i int) (err error) {
		members[i], warnings[i], err = n.reader.Identify(ctx, files[places[i]])
		return err
	})
	if err != nil {
		return nil, nil, err
	}
	next := 0
	for i, place := range places {
		all, identified = append(append(all, files[next:place]...), members[i]...), append(identified, members[i]...)
		n.warn(warnings[i]...)
		next = int(place) + 1
	}
	return all, identified, nil
}

func (n *inference) warn(warnings ...string) {
	const most = 20
	for _, warning := range warnings {
		if len(n.warnings) < most && !slices.Contains(n.warnings, warning) {
			n.warnings = append(n.warnings, warning)
		}
	}
}

func (n *inference) sampleAll(ctx context.Context, files []source.File) error {
	var total int64
	for _, file := range files {
		total += file.Size
	}
	var chunks []source.Chunk
	for i := range files {
		var s Sample
		s.plan(files[i].Size, total)
		chunks = append(chunks, n.reader.SampledChunks(&files[i], s.Windows, s.HeadSize)...)
	}
	reader, stop := n.reader.FetchingAhead(ctx, slices.Values(chunks), fetchedAhead)
	defer stop()
	var undecided []source.File
	for _, file := range files {
		if err := n.sample(ctx, reader, file, total); errors.Is(err, ErrUndecided) {
			undecided = append(undecided, file)
		} else if err != nil {
			return err
		}
	}
	for _, file := range undecided {
		if err := n.sample(ctx, reader, file, total); errors.Is(err, ErrUndecided) {
			return failure.BadInput.Errorf("%q: %w", file.Location, err)
		} else if err != nil {
			return err
		}
	}
	return nil
}

func (n *inference) sample(ctx context.Context, reader *source.Reader, file source.File, total int64) error {
	s := &Sample{Rules: n.rules, all: n, file: file.Location}
	s.plan(file.Size, total)
	err := reader.Visit(ctx, file, func(format source.Format, in *source.Input) error {
		if sampler, ok := format.(Format); ok {
			return sampler.Sample(ctx, in, s)
		}
		return source.FormatErrorf(0, "the columns of such a file cannot be inferred; give a schema")
	})
	if err != nil || s.Record.object == nil {
		return err
	}
	s.Record.noteClashes()
	n.record.merge(&s.Record)
	members := map[string]int{}
	for _, m := range s.Record.object.members {
		members[m.name()] = m.shape.countMembers()
		n.files[m.name()]++
	}
	if len(n.files) > schema.MaxColumns {
		return failure.BadInput.Errorf("%q brings the columns past the limit of %d; give a schema with those to load", file.Location, schema.MaxColumns)
	}
	if !s.SparseRecords {
		n.dense = append(n.dense, namesOfFile{file, members})
	}
	n.sampled, n.partial = n.sampled+1, n.partial || s.Partial
	n.warn(s.Warnings...)
	return nil
}

// addFolders makes columns of the name=value folders of all the files, unless every file has that column itself.
func (n *inference) addFolders(files []source.File) error {
	rules, err := NewRules(value.Options{TimeZone: n.rules.options.TimeZone})
	if err != nil {
		return err
	}
	rules.patterns = nil
	previous := ""
	for _, file := range files {
		if parent := path.Dir(file.Location); parent != previous {
			previous = parent
			for _, folder := range source.FoldersOf(file) {
				name := source.LegalName(folder.Name)
				if n.files[name] == n.sampled {
					continue
				}
				if shape := n.record.Column(name, folder.Name); !folder.IsNull {
					rules.AddField(shape, []byte(folder.Value))
				}
			}
		}
	}
	return nil
}

func (n *inference) result(files []source.File) (Result, error) {
	r := resolver{rules: n.rules}
	result := Result{Settled: n.settled, Files: files}
	if result.Columns, result.LongStrings = r.resolve(&n.record); r.err != nil {
		return Result{}, r.err
	}
	if _, _, err := schema.Define(schema.Table{Columns: result.Columns}); err != nil {
		return Result{}, failure.BadInput.Errorf("the inferred columns do not make a table: %w; give a schema", err)
	}
	for kind, patterns := range r.patterns {
		n.settled[strings.ToLower(kind.String())+"format"] = strings.Join(patterns, "||")
	}
	n.admitMissing(result.Columns)
	if n.settled["header"] == "true" && !n.rules.options.HeaderOptional {
		delete(n.settled, "header")
	}
	maps.DeleteFunc(n.settled, func(name, _ string) bool { return n.isGiven(name) })
	if n.partial {
		result.Guess = &source.Guess{Columns: result.Columns, Options: spellOptions(n.settled)}
		if !n.isGiven("extra_columns") { // a column that the sample missed must not be dropped
			n.settled["extra_columns"] = "FAIL"
		}
	}
	result.Warnings = slices.Concat(n.warnings, r.warnings)
	return result, nil
}

func (n *inference) isGiven(name string) bool {
	_, given := n.given[name]
	return given
}

// admitMissing settles MISSING_COLUMNS if a file lacks some of the columns, or of their members.
func (n *inference) admitMissing(columns []schema.Column) {
	for _, own := range n.dense {
		folders := source.FoldersOf(own.file)
		var missing []string
		for _, column := range columns {
			count, has := own.members[column.Name]
			has = has || slices.ContainsFunc(folders, func(f source.Folder) bool { return source.LegalName(f.Name) == column.Name })
			if !has || count < countMembers(column.Type) {
				missing = append(missing, column.Name)
			}
		}
		if len(missing) > 0 && !n.isGiven("missing_columns") {
			n.settled["missing_columns"] = "NULL"
			n.warn(fmt.Sprintf("the files have different columns, and what a file lacks is NULL: %q lacks all or part of %s", own.file.Location, source.QuoteSome(missing)))
			return
		}
	}
}

func countMembers(t schema.Type) (count int) {
	for _, field := range t.Fields {
		if count += countMembers(field.Type); t.Kind == schema.Struct {
			count++
		}
	}
	return count
}

// spellOptions writes further arguments of read_files.
func spellOptions(options map[string]string) (arguments string) {
	for _, name := range slices.Sorted(maps.Keys(options)) {
		text, quote := strings.ReplaceAll(options[name], "\t", `\t`), "'"
		if strings.Contains(text, quote) {
			quote = `"`
		}
		arguments += ", " + name + " => " + quote + text + quote
	}
	return arguments
}
