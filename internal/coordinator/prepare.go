package coordinator

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"github.com/carbonload/carbonload/internal/expr"
	"github.com/carbonload/carbonload/internal/failure"
	"github.com/carbonload/carbonload/internal/source"
	"github.com/carbonload/carbonload/internal/source/formats"
	"github.com/carbonload/carbonload/internal/storage"
	"github.com/carbonload/carbonload/internal/table"
	"github.com/carbonload/carbonload/internal/table/compact"
	"github.com/carbonload/carbonload/internal/value"
	"github.com/carbonload/carbonload/pkg/schema"
)

// planLoad lays the load's options over the table's settings, and looks at the input.
func (j *job) planLoad(ctx context.Context, load Load) error {
	defer j.timePhase("plan")()
	err := j.planRows(load.Static, load.Query)
	if j.plan.Input.Guess, j.plan.Input.Model = load.Guess, load.Model; err == nil {
		err = cmp.Or(j.planBadRecords(), j.planUpsert(load), j.planExport())
	}
	if err == nil {
		j.publishEarlierBadRecords(ctx) // the rerun of a load that was killed just after its commit ends at the label
	}
	if err := cmp.Or(j.table.CheckLabel(j.options.Label), err); err != nil {
		return err
	}
	if j.plan.CountFileRows = j.options.SkipLoadedFiles; load.Listed != nil && len(load.Listed) == 0 {
		return table.ErrNoNewFiles
	}
	if load.Blocks != nil {
		return j.planBlocks(ctx, load.Blocks)
	}
	if j.reader, err = formats.NewReader(j.env.Store, j.plan.Input); err != nil {
		return err
	}
	files, err := j.findInput(ctx, load)
	if err == nil {
		err = j.planDeleteOnFor(ctx, load, files)
	}
	if err != nil {
		return err
	}
	warnings, err := j.inspect(ctx, files)
	j.result.Warnings = append(j.result.Warnings, warnings...)
	return err
}

// findInput lists the paths, and only then waits for standard input, which cannot be read again after a mistake.
func (j *job) findInput(ctx context.Context, load Load) (files []source.File, err error) {
	j.reader.Spooler = &source.Spooler{Store: j.env.Store, Folder: sync.OnceValues(func() (string, error) {
		if err := j.begin(ctx); err != nil {
			return "", err
		}
		return j.load.WorkDir(), nil
	})}
	if j.listed = load.Listed; j.listed == nil && len(load.Paths) > 0 {
		var warnings []string
		if j.listed, warnings, err = source.List(ctx, j.env.Store, load.Paths); err != nil {
			return nil, err
		}
		j.result.Warnings = append(j.result.Warnings, warnings...)
	}
	if load.Stdin == nil {
		return j.listed, nil
	}
	piped, err := j.reader.Spooler.CopyStandardInput(ctx, load.Stdin)
	return append(slices.Clip(j.listed), piped), err
}

// planCompaction takes the chosen blocks as the input.
func (j *job) planCompaction(ctx context.Context, choice *compact.Choice) error {
	defer j.timePhase("plan")()
	if err := j.planRows(nil, nil); err != nil {
		return err
	}
	chosen := j.table.Contents()
	chosen.Blocks = choice.Blocks
	return j.planBlocks(ctx, chosen)
}

// planBlocks takes the blocks of any table as the input.
func (j *job) planBlocks(ctx context.Context, from *table.Contents) error {
	j.plan.Input.OwnBlocks = true
	files := make([]source.File, len(from.Blocks))
	locations := make([]string, len(files))
	for i, block := range from.Blocks {
		locations[i] = from.Locate(block)
	}
	err := storage.StatAll(ctx, j.env.Store, locations, func(i int, info storage.Info, err error) error {
		files[i] = source.File{Location: locations[i], Size: info.Size, ModTime: info.ModTime, ETag: info.ETag, Constants: from.Blocks[i].PartitionValues}
		return err
	})
	if err == nil {
		j.reader, err = formats.NewReader(j.env.Store, j.plan.Input)
	}
	if err == nil {
		j.listed = files
		_, err = j.inspect(ctx, files)
	}
	return err
}

func (j *job) inspect(ctx context.Context, files []source.File) (warnings []string, err error) {
	j.plan.Files, warnings, err = j.reader.Inspect(ctx, files)
	j.result.BytesIn = j.plan.Files.Size(j.plan.Files.Whole())
	return warnings, err
}

// planRows decides what rows are made of, and their keys.
func (j *job) planRows(static map[string]*string, query *expr.Spec) error {
	definition := j.table.Definition
	settings, err := definition.Settings()
	if err != nil {
		return failure.Usage.Mark(err)
	}
	if scope := j.options.SortScope; scope != "" {
		switch {
		case len(settings.SortColumns) == 0 && scope != schema.NoSort:
			j.warn("SORT_SCOPE has no effect, because the table has no SORT_COLUMNS")
		case scope == schema.LocalSort && len(definition.PartitionBy) > 0:
			return failure.Usage.Errorf("SORT_SCOPE cannot be LOCAL_SORT in a table with PARTITIONED BY; use GLOBAL_SORT or NO_SORT")
		default:
			settings.SortScope = scope
		}
	}
	settings.GlobalSortPartitions = cmp.Or(j.options.GlobalSortPartitions, settings.GlobalSortPartitions)

	j.plan.Definition, j.plan.Schema, j.plan.Settings = definition, j.table.BlockSchema(), settings
	input := source.SpecOf(j.options)
	input.Columns, input.PartitionColumns, input.LongStrings = definition.AllColumns(), len(definition.PartitionBy), settings.LongStringColumns
	if input.Constants, input.Query = static, query; query == nil { // A query's source is read alike, whichever table its rows go to.
		input.CSV.DateFormat = cmp.Or(input.CSV.DateFormat, settings.DateFormat)
		input.CSV.TimestampFormat = cmp.Or(input.CSV.TimestampFormat, settings.TimestampFormat)
	}
	j.plan.Input = input
	j.planKeys(static)
	return nil
}

func (j *job) planKeys(static map[string]*string) {
	definition, settings := j.plan.Definition, j.plan.Settings
	for i, column := range definition.PartitionBy {
		if _, fixed := static[column.Name]; !fixed {
			j.plan.SortKey = append(j.plan.SortKey, len(definition.Columns)+i)
		}
	}
	sorted := settings.SortScope != schema.NoSort
	for _, column := range settings.SortColumns {
		if sorted && !slices.Contains(j.plan.SortKey, column) {
			j.plan.SortKey = append(j.plan.SortKey, column)
		}
	}
	if len(j.options.SortColumnBounds) > 0 && (!sorted || settings.RangeColumn >= 0) {
		j.warn("SORT_COLUMN_BOUNDS has no effect: it needs a sorted load, in a table without RANGE_COLUMN")
		j.options.SortColumnBounds = nil
	}
	switch {
	case settings.RangeColumn >= 0:
		j.plan.RangeKey = []int{settings.RangeColumn}
	case len(j.options.SortColumnBounds) > 0:
		j.plan.RangeKey = settings.SortColumns
	case settings.SortScope == schema.GlobalSort:
		j.plan.RangeKey = j.plan.SortKey
	}
}

func (j *job) planBadRecords() (err error) {
	options := &j.options
	j.plan.MaxBadRecords = options.MaxBadRecords
	if options.BadRecordsAction == schema.Fail {
		j.plan.MaxBadRecords = 0
	}
	j.plan.KeepBadRecords = options.BadRecordsLogger || options.BadRecordsAction == schema.Redirect && !options.DryRun
	if !options.BadRecordsLogger && options.BadRecordsAction != schema.Redirect || options.BadRecordPath != "" {
		return nil
	}
	if j.plan.Settings.BadRecordPath == "" {
		return failure.Usage.Errorf("REDIRECT and BAD_RECORDS_LOGGER_ENABLE need a folder: set BAD_RECORD_PATH, as a load option or a table property")
	}
	options.BadRecordPath, err = j.env.Store.Abs(j.plan.Settings.BadRecordPath)
	return failure.Usage.Mark(err)
}

// scope spells the static partition values as the log does, so that '01' and '1' name one partition.
func (j *job) scope(static map[string]*string) map[string]*string {
	scope := map[string]*string{}
	for _, column := range j.plan.Definition.PartitionBy {
		text, fixed := static[column.Name]
		if !fixed {
			continue
		}
		scope[column.Name] = nil
		if text != nil {
			// Neither can fail: the reader has parsed the text, and packed it itself.
			packed, _ := value.Parse(nil, column.Type, *text)
			_, values, _ := table.PartitionOf([]schema.Column{column}, packed)
			scope[column.Name] = values[column.Name]
		}
	}
	return scope
}
