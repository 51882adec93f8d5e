package schema_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/carbonload/carbonload/pkg/schema"
)

const mb = 1 << 20

func TestSettings(t *testing.T) {
	type settings = schema.Settings
	sorted := func(scope schema.SortScope, columns ...int) func(*settings) {
		return func(s *settings) { s.SortScope, s.SortColumns = scope, columns }
	}
	defaults := func(*settings) {}
	tests := []struct {
		table   schema.Table
		change  func(*settings)
		warning string
	}{
		{orders(nil), defaults, ""},
		{orders(pairs{"sort_columns": ""}), defaults, ""},
		{orders(pairs{"sort_columns": " CITY , id"}), sorted(schema.LocalSort, city, id), ""},
		{orders(pairs{"sort_columns": "id", "sort_scope": "Global_Sort"}), sorted(schema.GlobalSort, id), ""},
		{orders(pairs{"sort_columns": "id", "sort_scope": "no_sort"}), sorted(schema.NoSort, id), ""},
		{partitioned(pairs{"sort_columns": "day,id"}), sorted(schema.GlobalSort, day, id), ""},
		{orders(pairs{"sort_scope": "global_sort"}), defaults, "no effect without SORT_COLUMNS"},
		{orders(pairs{"range_column": "weight"}), func(s *settings) { s.RangeColumn = weight }, ""},
		{orders(pairs{"global_sort_partitions": "100000"}), func(s *settings) { s.GlobalSortPartitions = 100000 }, ""},
		{orders(pairs{"global_sort_partitions": "0"}), defaults, "follows from the input's size"},
		{orders(pairs{"long_string_columns": "note"}), func(s *settings) { s.LongStringColumns = []int{note} }, ""},
		{
			orders(pairs{"table_blocksize": "2048M", "table_blocklet_size": "1 MB", "table_page_size_inmb": "1755"}),
			func(s *settings) { s.BlockSize, s.BlockletSize, s.PageSize = 2048*mb, mb, 1755*mb }, "",
		},
		{orders(pairs{"carbon.column.compressor": "ZSTD"}), func(s *settings) { s.Compressor = schema.Zstd }, ""},
		{orders(pairs{"PARQUET_WRITER_VERSION": "V1"}), func(s *settings) { s.WriterVersion = schema.WriterV1 }, ""},
		{orders(pairs{"parquet_writer_version": "v2"}), defaults, ""},
		{orders(pairs{"local_dictionary_threshold": "1000"}), func(s *settings) { s.DictionaryThreshold = 1000 }, ""},
		{orders(pairs{"local_dictionary_threshold": "999"}), defaults, "the default applies"},
		{orders(pairs{"local_dictionary_enable": "maybe"}), defaults, "the default, true, applies"},
		{orders(pairs{"local_dictionary_include": "city,tags"}), func(s *settings) { s.NoDictionary = []int{note, photo} }, ""},
		{orders(pairs{"local_dictionary_exclude": "photo,city"}), func(s *settings) { s.NoDictionary = []int{city, photo} }, ""},
		{
			orders(pairs{"local_dictionary_enable": "FALSE", "local_dictionary_include": "absent"}),
			func(s *settings) { s.NoDictionary = []int{id, city, note, weight, price, photo, tags} }, "no effect while",
		},
		{
			orders(pairs{"dateformat": "dd/MM", "timestampformat": "HH:mm", "bad_record_path": " /Bad "}),
			func(s *settings) { s.DateFormat, s.TimestampFormat, s.BadRecordPath = "dd/MM", "HH:mm", "/Bad" }, "",
		},
		{
			orders(pairs{"auto_load_merge": "True", "minor_compaction_size": "5", "major_compaction_size": "0"}),
			func(s *settings) { s.AutoLoadMerge, s.MinorCompactionSize, s.MajorCompactionSize = true, 5*mb, 0 }, "",
		},
		{
			orders(pairs{"compaction_preserve_segments": "2", "allowed_compaction_days": "100"}),
			func(s *settings) { s.CompactionPreserveSegments, s.AllowedCompactionDays = 2, 100 }, "",
		},
		{orders(pairs{"compaction_level_threshold": "6"}), func(s *settings) { s.CompactionLevelThreshold = [2]int{6, 0} }, ""},
		{orders(pairs{"compaction_level_threshold": "4, 3, 2"}), defaults, "only the first two"},
		{orders(pairs{"column_meta_cache": ""}), defaults, "COLUMN_META_CACHE has no effect"},
		{orders(pairs{"load_min_size_inmb": "-1"}), defaults, "LOAD_MIN_SIZE_INMB has no effect"},
		{orders(pairs{"blocksize": "1"}), defaults, "nearest known name is TABLE_BLOCKSIZE"},
	}
	for _, tt := range tests {
		t.Run(fmt.Sprint(tt.table.Properties), func(t *testing.T) {
			table, warnings, err := schema.Define(tt.table)
			if err != nil {
				t.Fatal(err)
			}
			wantWarning(t, warnings, tt.warning)
			got, err := table.Settings()
			if err != nil {
				t.Fatal(err)
			}
			want := settings{
				SortScope: schema.NoSort, RangeColumn: -1, BlockSize: 1024 * mb, BlockletSize: 64 * mb, PageSize: 128 * mb,
				Compressor: schema.Snappy, WriterVersion: schema.WriterV2, MajorCompactionSize: 1024 * mb, CompactionLevelThreshold: [2]int{4, 3},
			}
			tt.change(&want)
			wantEqual(t, got, want)
		})
	}
}

func TestDefineRefusesProperties(t *testing.T) {
	tests := []struct {
		name, value string
		beside      pairs
		fault       string
	}{
		{"sort_columns", "absent", nil, "not a column"},
		{"sort_columns", "id,", nil, "not a column"},
		{"sort_columns", "id,ID", nil, "twice"},
		{"sort_columns", "weight", nil, "which is DOUBLE"},
		{"sort_columns", "price", nil, "which is DECIMAL"},
		{"sort_columns", "photo", nil, "which is BINARY"},
		{"sort_columns", "tags", nil, "which is ARRAY"},
		{"sort_scope", "batch_sort", nil, "NO_SORT, LOCAL_SORT or GLOBAL_SORT"},
		{"sort_scope", "local_sort", pairs{"sort_columns": "id"}, "partitioned table"},
		{"range_column", "", nil, "exactly one"},
		{"range_column", "id,city", nil, "exactly one"},
		{"range_column", "price", nil, "which is DECIMAL"},
		{"global_sort_partitions", "100001", nil, "from 1 to 100000"},
		{"global_sort_partitions", "99999999999999999999", nil, "from 1 to 100000"},
		{"long_string_columns", "id", nil, "which is BIGINT"},
		{"long_string_columns", "day", nil, "partition column"},
		{"long_string_columns", "note", pairs{"sort_columns": "note"}, "also in SORT_COLUMNS"},
		{"long_string_columns", "note", pairs{"no_inverted_index": "note"}, "also in NO_INVERTED_INDEX"},
		{"table_blocksize", "0", nil, "from 1 to 2048"},
		{"table_blocksize", "1G", nil, "megabytes"},
		{"table_blocklet_size", "1.5", nil, "whole number"},
		{"table_page_size_inmb", "1756", nil, "from 1 to 1755"},
		{"carbon.column.compressor", "lz4", nil, "snappy, zstd or gzip"},
		{"parquet_writer_version", "1", nil, "v1 or v2"},
		{"local_dictionary_include", "", nil, "one or more"},
		{"local_dictionary_include", "photo", nil, "which is BINARY"},
		{"local_dictionary_exclude", "city", pairs{"local_dictionary_include": "city"}, "also in"},
		{"auto_load_merge", "1", nil, "true or false"},
		{"minor_compaction_size", "0", nil, "from 1 up"},
		{"major_compaction_size", "-1", nil, "from 0 up"},
		{"compaction_level_threshold", "4,100", nil, "from 0 to 99"},
		{"compaction_preserve_segments", "101", nil, "from 0 to 100"},
		{"inverted_index", "city", nil, "not in SORT_COLUMNS"},
		{"column_meta_cache", "tags", nil, "which is ARRAY"},
		{"cache_level", "page", nil, "BLOCK or BLOCKLET"},
		{"dictionary_include", "city", nil, "not supported"},
		{"bucket_columns", "city", nil, "no bucketing"},
		{"format_version", "9", nil, "reserved"},
	}
	for _, tt := range tests {
		t.Run(tt.name+"="+tt.value, func(t *testing.T) {
			_, _, err := schema.Define(partitioned(merged(tt.beside, pairs{tt.name: tt.value})))
			wantEqual(t, wantError(t, err, tt.fault), tt.name)
		})
	}
}

// Before the property had a meaning, a table could store any value under its name.
func TestAStoredBadWriterVersionMeansTheDefault(t *testing.T) {
	table := orders(pairs{"parquet_writer_version": "PARQUET_2_0"})
	for _, change := range []struct {
		set  pairs
		want schema.WriterVersion
	}{{pairs{"comment": "new"}, schema.WriterV2}, {pairs{"parquet_writer_version": "V1"}, schema.WriterV1}} {
		altered, _, err := table.SetProperties(change.set)
		if err != nil {
			t.Fatal(err)
		}
		if got, err := altered.Settings(); err != nil || got.WriterVersion != change.want {
			t.Errorf("after setting %v: got %q, %v", change.set, got.WriterVersion, err)
		}
	}
	_, _, err := table.SetProperties(pairs{"parquet_writer_version": "v3"})
	wantError(t, err, "v1 or v2")
}

func TestEffectiveProperties(t *testing.T) {
	list, err := orders(pairs{"sort_columns": "id", "local_dictionary_threshold": "5", "owner": "Sales"}).EffectiveProperties()
	if err != nil {
		t.Fatal(err)
	}
	for _, want := range []schema.Property{
		{Name: "sort_columns", Value: "id"},
		{Name: "sort_scope", Value: "LOCAL_SORT", Default: true},
		{Name: "range_column", Value: "none", Default: true},
		{Name: "table_blocksize", Value: "1024", Default: true},
		{Name: "local_dictionary_threshold", Value: "automatic", Default: true},
		{Name: "parquet_writer_version", Value: "v2", Default: true},
		{Name: "owner", Value: "Sales"},
	} {
		if !slices.Contains(list, want) {
			t.Errorf("%+v is not in %+v", want, list)
		}
	}
}
