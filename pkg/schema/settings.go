package schema

import (
	"cmp"
	"slices"
	"strings"
)

// Settings checks the table's properties against each other and against its
// columns, and fills in the defaults. A failure is an *Error.
func (t Table) Settings() (Settings, error) {
	r := t.readSettings()
	if r.err != nil {
		return Settings{}, r.err
	}
	return r.settings, nil
}

// settingsReader turns a table's properties into its settings.
type settingsReader struct {
	values
	columns  []Column // as in Table.AllColumns
	stored   int      // how many of columns are not partition columns
	places   map[string]int
	settings Settings
	// setAside holds the properties whose values were replaced by the default.
	setAside map[string]bool
}

func (t Table) readSettings() *settingsReader {
	r := &settingsReader{
		values:   values{given: t.Properties},
		columns:  t.AllColumns(),
		stored:   len(t.Columns),
		places:   map[string]int{},
		setAside: map[string]bool{},
	}
	for i, column := range r.columns {
		r.places[column.Name] = i
	}
	r.readSort()
	r.readRanges()
	r.readLongStrings()
	r.readBlocks()
	r.readDictionary()
	r.readCompaction()
	r.checkIneffective()
	r.settings.DateFormat = r.given["dateformat"]
	r.settings.TimestampFormat = r.given["timestampformat"]
	r.settings.BadRecordPath = r.trimmed("bad_record_path")
	return r
}

// ignore warns that a property's value is not used.
func (r *settingsReader) ignore(name, format string, args ...any) {
	r.setAside[name] = true
	r.warn(name, format, args...)
}

// columnList reads a list of distinct columns whose types pass accepts, and
// returns their places. allowed describes those types.
func (r *settingsReader) columnList(name, allowed string, accepts func(Type) bool) []int {
	if r.trimmed(name) == "" {
		return nil
	}
	var list []int
	seen := make([]bool, len(r.columns))
	for item := range strings.SplitSeq(r.given[name], ",") {
		column := strings.ToLower(strings.TrimSpace(item))
		place, exists := r.places[column]
		switch {
		case !exists:
			r.fail(name, "names %.80q, which is not a column of the table", column)
		case seen[place]:
			r.fail(name, "names %.80q twice", column)
		case !accepts(r.columns[place].Type):
			r.fail(name, "names %.80q, which is %s; it takes %s", column, r.columns[place].Type.Kind, allowed)
		default:
			seen[place] = true
			list = append(list, place)
			continue
		}
		return nil
	}
	return list
}

func kindIn(kinds ...Kind) func(Type) bool {
	return func(t Type) bool { return slices.Contains(kinds, t.Kind) }
}

// marks returns, for each column, whether list holds it.
func (r *settingsReader) marks(list []int) []bool {
	marked := make([]bool, len(r.columns))
	for _, place := range list {
		marked[place] = true
	}
	return marked
}

// disjoint fails if a column is in the lists of both properties.
func (r *settingsReader) disjoint(name string, list []int, otherName string, other []int) {
	inOther := r.marks(other)
	if i := slices.IndexFunc(list, func(place int) bool { return inOther[place] }); i >= 0 {
		r.fail(name, "names %.80q, which is also in %s; a column can be in only one of the two",
			r.columns[list[i]].Name, strings.ToUpper(otherName))
	}
}

func (r *settingsReader) readSort() {
	s := &r.settings
	s.SortColumns = r.columnList("sort_columns", "STRING, DATE, TIMESTAMP, TINYINT, SMALLINT, INT, BIGINT and BOOLEAN columns",
		kindIn(String, Date, Timestamp, Byte, Short, Int, Long, Boolean))
	scope, implied := r.scope(), LocalSort
	if r.stored < len(r.columns) {
		implied = GlobalSort
		if scope == LocalSort {
			r.fail("sort_scope", "cannot be LOCAL_SORT in a partitioned table; use GLOBAL_SORT or NO_SORT")
		}
	}
	s.SortScope = cmp.Or(scope, implied)
	if len(s.SortColumns) == 0 {
		s.SortScope = NoSort
		if scope != "" && scope != NoSort {
			r.ignore("sort_scope", "%s has no effect without SORT_COLUMNS: loads are not sorted", scope)
		}
	}
}

func (r *settingsReader) readRanges() {
	s := &r.settings
	if r.has("range_column") && (r.trimmed("range_column") == "" || strings.Contains(r.given["range_column"], ",")) {
		r.refuse("range_column", "exactly one column")
	}
	s.RangeColumn = -1
	list := r.columnList("range_column", "a STRING, DATE, TIMESTAMP, TINYINT, SMALLINT, INT, BIGINT, FLOAT or DOUBLE column",
		kindIn(String, Date, Timestamp, Byte, Short, Int, Long, Double))
	if len(list) == 1 {
		s.RangeColumn = list[0]
	}

	// CarbonData creates a table whatever this holds, so only a count past our limit is refused.
	const partitions = "global_sort_partitions"
	if text := strings.TrimLeft(r.trimmed(partitions), "+0"); text != "" && strings.Trim(text, "0123456789") == "" {
		s.GlobalSortPartitions = r.integer(partitions, 1, maxRanges)
	} else if r.has(partitions) {
		r.ignore(partitions, "%.80q is not a whole number from 1 to %d, so the count follows from the input's size",
			r.given[partitions], maxRanges)
	}
}

func (r *settingsReader) readLongStrings() {
	const name = "long_string_columns"
	list := r.columnList(name, "STRING, CHAR and VARCHAR columns", kindIn(String))
	r.disjoint(name, list, "sort_columns", r.settings.SortColumns)
	if i := slices.IndexFunc(list, func(place int) bool { return place >= r.stored }); i >= 0 {
		r.fail(name, "names %.80q, which is a partition column; a partition column cannot be a long string", r.columns[list[i]].Name)
	}
	r.settings.LongStringColumns = list
}

func (r *settingsReader) readBlocks() {
	s := &r.settings
	s.BlockSize = r.size("table_blocksize", 1, 2048, 1024)
	s.BlockletSize = r.size("table_blocklet_size", 1, 2048, 64)
	s.PageSize = r.size("table_page_size_inmb", 1, 1755, 128)
	s.Compressor = cmp.Or(Compressor(r.choice("carbon.column.compressor", string(Snappy), string(Zstd), string(Gzip))), Snappy)

	// Earlier releases stored any value under this name, and their tables must open. Table.with refuses a new bad one.
	stored := values{given: r.given}
	s.WriterVersion = cmp.Or(stored.writerVersion(), WriterV2)
	if stored.err != nil {
		r.ignore(writerVersion, "%.80q is not v1 or v2, so the default, v2, applies", r.given[writerVersion])
	}
}

const (
	dictionaryEnable    = "local_dictionary_enable"
	dictionaryThreshold = "local_dictionary_threshold"
	dictionaryInclude   = "local_dictionary_include"
	dictionaryExclude   = "local_dictionary_exclude"
)

func (r *settingsReader) readDictionary() {
	enable := strings.ToLower(r.trimmed(dictionaryEnable))
	if enable == "false" {
		r.disableDictionary()
		return
	}
	if r.has(dictionaryEnable) && enable != "true" {
		r.ignore(dictionaryEnable, "%.80q is not true or false, so the default, true, applies", enable)
	}
	threshold, ok := parseInteger(r.given[dictionaryThreshold], 1000, 100000)
	if !ok && r.has(dictionaryThreshold) {
		r.ignore(dictionaryThreshold, "%.80q is not a whole number from 1000 to 100000, so the default applies", r.given[dictionaryThreshold])
	}
	r.settings.DictionaryThreshold = threshold
	r.readDictionaryLists()
}

func (r *settingsReader) disableDictionary() {
	for place := range r.columns {
		r.settings.NoDictionary = append(r.settings.NoDictionary, place)
	}
	for _, name := range []string{dictionaryThreshold, dictionaryInclude, dictionaryExclude} {
		if r.has(name) {
			r.ignore(name, "has no effect while LOCAL_DICTIONARY_ENABLE is false")
		}
	}
}

func (r *settingsReader) readDictionaryLists() {
	for _, name := range []string{dictionaryInclude, dictionaryExclude} {
		if r.has(name) && r.trimmed(name) == "" {
			r.refuse(name, "a list of one or more columns")
		}
	}
	holdsString := func(t Type) bool { return t.holds(String) }
	holdsBytes := func(t Type) bool { return t.holds(String) || t.holds(Binary) }
	include := r.columnList(dictionaryInclude, "strings, and complex columns that hold one", holdsString)
	exclude := r.columnList(dictionaryExclude, "strings, BINARY columns, and complex columns that hold one", holdsBytes)
	r.disjoint(dictionaryExclude, exclude, dictionaryInclude, include)
	included, excluded := r.marks(include), r.marks(exclude)
	for place, column := range r.columns {
		if excluded[place] || len(include) > 0 && !included[place] && holdsBytes(column.Type) {
			r.settings.NoDictionary = append(r.settings.NoDictionary, place)
		}
	}
}

func (r *settingsReader) readCompaction() {
	s := &r.settings
	s.AutoLoadMerge = r.boolean("auto_load_merge")
	s.MinorCompactionSize = r.size("minor_compaction_size", 1, unbounded, 0)
	s.MajorCompactionSize = r.size("major_compaction_size", 0, unbounded, 1024)
	s.CompactionPreserveSegments = r.integer("compaction_preserve_segments", 0, 100)
	s.AllowedCompactionDays = r.integer("allowed_compaction_days", 0, 100)
	s.CompactionLevelThreshold = r.levelThreshold()
}

func (r *settingsReader) levelThreshold() (levels [2]int) {
	const name = "compaction_level_threshold"
	if !r.has(name) {
		return [2]int{4, 3}
	}
	count := 0
	for item := range strings.SplitSeq(strings.ReplaceAll(r.given[name], " ", ""), ",") {
		n, ok := parseInteger(item, 0, 99)
		if !ok {
			r.refuse(name, "whole numbers from 0 to 99 with commas between, such as 4,3")
			break
		}
		if count < len(levels) {
			levels[count] = n
		}
		count++
	}
	if count > len(levels) {
		r.warn(name, "has %d levels; only the first two are used", count)
	}
	return levels
}

// checkIneffective holds the properties that change nothing here to
// CarbonData's rules, so that a table is valid in both or in neither.
func (r *settingsReader) checkIneffective() {
	anyType := func(Type) bool { return true }
	indexed := r.columnList("inverted_index", "any column", anyType)
	unindexed := r.columnList("no_inverted_index", "any column", anyType)
	sorted := r.marks(r.settings.SortColumns)
	if i := slices.IndexFunc(indexed, func(place int) bool { return !sorted[place] }); i >= 0 {
		r.fail("inverted_index", "names %.80q, which is not in SORT_COLUMNS; it takes sort columns only", r.columns[indexed[i]].Name)
	}
	r.disjoint("no_inverted_index", unindexed, "inverted_index", indexed)
	r.disjoint("long_string_columns", r.settings.LongStringColumns, "no_inverted_index", unindexed)
	r.columnList("column_meta_cache", "scalar columns other than BINARY", func(t Type) bool { return !t.Kind.Complex() && t.Kind != Binary })
	r.choice("cache_level", "BLOCK", "BLOCKLET")
	r.boolean("flat_folder")
	r.size("load_min_size_inmb", -unbounded, unbounded, 0)
	for _, p := range properties {
		if p.noEffect != "" && r.has(p.name) {
			r.warn(p.name, "has no effect here: %s", p.noEffect)
		}
	}
}
