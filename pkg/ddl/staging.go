package ddl

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/carbonload/carbonload/pkg/schema"
)

// loadWideOptions are those of LOAD's options that concern the load as a whole, and not how its files are read.
var loadWideOptions = []string{
	"merge_keys", "sequence_column", "delete_on", "skip_loaded_files", "changed_files", "min_rows",
	"bad_records_action", "bad_records_logger_enable", "bad_record_path", "max_bad_records",
	"sort_scope", "global_sort_partitions", "scale_factor", "sort_column_bounds", "load_min_size_inmb", "label", "dry_run",
}

// hiveProperties and sparkOptions give the load option for each of those engines' names. An empty one is for
// a name that changes nothing in the rows.
var (
	hiveProperties = map[string]string{
		"field.delim": "delimiter", "separatorchar": "delimiter", "quotechar": "quotechar", "escapechar": "escapechar",
		"escape.delim": "escape_unenclosed_field", "line.delim": "line_separator",
		"collection.delim": "complex_delimiter_level_1", "colelction.delim": "complex_delimiter_level_1", // Hive's own spelling, before 3.0
		"mapkey.delim": "complex_delimiter_level_2", "serialization.null.format": "serialization_null_format",
		"serialization.encoding": "encoding", "skip.header.line.count": "skip_header", "skip.footer.line.count": "skip_footer",
		"serialization.format": "", "transient_lastddltime": "", "external": "", "comment": "", "parquet.compression": "",
	}
	sparkOptions = map[string]string{
		"sep": "delimiter", "delimiter": "delimiter", "quote": "quotechar", "escape": "escapechar", "comment": "commentchar",
		"header": "header", "encoding": "encoding", "charset": "encoding", "linesep": "line_separator", "nullvalue": "serialization_null_format",
		"dateformat": "dateformat", "timestampformat": "timestampformat", "timezone": "timezone",
		"path": "", "inferschema": "", "enforceschema": "", "multiline": "", "compression": "", "mergeschema": "", "recursivefilelookup": "",
		"ignoreleadingwhitespace": "", "ignoretrailingwhitespace": "",
	}
)

// createTemporary reads what follows CREATE [OR REPLACE] TEMPORARY.
func (p *parser) createTemporary(replace bool) Statement {
	if !p.accept("VIEW") && !p.accept("TABLE") {
		p.refuse(unsupportedTemporaries)
		p.expected("VIEW or TABLE")
	}
	t := newTableParser(p)
	if t.name.Database != "" {
		p.fail(t.nameToken, "a temporary view is in no database; give its name alone")
	}
	t.body()
	if !t.storage.holdsFiles() {
		p.fail(p.token, "a temporary view or table can only name files; write USING csv, json or parquet OPTIONS (path '...'), "+
			"and put a query in the INSERT that needs it")
	}
	t.endClauses()
	create := t.staging()
	if len(create.Files.Paths) == 0 {
		p.fail(t.nameToken, "a temporary view or table needs its files; add OPTIONS (path '...')")
	}
	create.Temporary, create.Replace = true, replace
	return create
}

// staging turns the clauses that have been read into LOAD's options.
func (p *tableParser) staging() *CreateStaging {
	files := Files{Columns: p.table.Columns, PartitionBy: p.table.PartitionBy}
	if path, ok := p.given.values["path"]; ok && p.storage.spark {
		if p.location != "" || strings.TrimSpace(path) == "" {
			p.fail(p.given.keys["path"], "give the files once, in LOCATION or in the option path")
		}
		p.location = path
	}
	if p.location != "" {
		files.Paths = []string{p.location}
	}
	if len(files.Columns) > 0 || len(files.PartitionBy) > 0 || p.location == "" {
		_, _, err := schema.Define(p.table)
		p.blame(err, nil, p.columnParser.declared, p.nameToken)
	}

	options, warnings := p.fileOptions()
	if p.storage.format == "csv" && p.storage.spark {
		p.applySparkRules(&files, &options)
	} else if p.storage.format == "csv" {
		p.orderFields(&options)
	}
	_, more, err := schema.ParseLoadOptions(options.values)
	p.blame(err, options.keys, nil, p.nameToken)
	files.Options = options.values
	return &CreateStaging{Table: p.name, IfNotExists: p.ifNotExists, Files: files, Warnings: slices.Concat(p.given.warnings, warnings, more)}
}

// fileOptions lays the given properties over the defaults of the engine whose syntax the statement has.
func (p *tableParser) fileOptions() (options pairs, warnings []string) {
	for name, value := range p.storage.defaults() {
		options.set(name, p.nameToken, value)
	}
	names := hiveProperties
	if p.storage.spark {
		names = sparkOptions
	}
	for _, name := range slices.Sorted(maps.Keys(p.given.values)) {
		switch option, known := names[name]; {
		case name == "line.delim" && p.given.values[name] == "\n": // Hive then takes any line end.
		case option != "":
			options.set(option, p.given.keys[name], p.given.values[name])
		case known:
		case name != "fileformat" && isFileOption(name):
			options.set(name, p.given.keys[name], p.given.values[name])
		case name == "mode":
			warnings = append(warnings, "the option mode has no effect here: BAD_RECORDS_ACTION, in an INSERT's OPTIONS, says what becomes of a bad record")
		default:
			warnings = append(warnings, fmt.Sprintf("the staging table's property %.80q has no effect here", name))
		}
	}
	return options, warnings
}

func isFileOption(name string) bool {
	return schema.IsLoadOption(name) && !slices.Contains(loadWideOptions, name)
}

func (s storage) defaults() map[string]string {
	defaults := map[string]string{"fileformat": s.format}
	switch {
	case s.format == "parquet":
		defaults["missing_columns"] = "NULL"
	case s.format != "csv":
	case s.spark:
		defaults["delimiter"], defaults["escapechar"], defaults["serialization_null_format"], defaults["header"] = ",", `\`, "", "false"
	case s.quoted:
		defaults["delimiter"], defaults["escapechar"], defaults["header"] = ",", `\`, "false"
	default:
		defaults["dialect"], defaults["header"] = string(schema.Hive), "false"
	}
	return defaults
}

// orderFields makes the declared columns those of the fields, in order, so that partition columns come only from folders.
func (p *tableParser) orderFields(options *pairs) {
	if _, named := options.values["fileheader"]; named || len(p.table.Columns) == 0 || isTrue(options.values["header"]) {
		return
	}
	names := make([]string, len(p.table.Columns))
	for i, column := range p.table.Columns {
		names[i] = column.Name
	}
	options.set("fileheader", p.nameToken, strings.Join(names, ","))
}

func isTrue(text string) bool { return strings.EqualFold(strings.TrimSpace(text), "true") }

// applySparkRules covers the options of Spark's CSV reader that no one load option stands for.
func (p *tableParser) applySparkRules(files *Files, options *pairs) {
	given, header := p.given.values, isTrue(options.values["header"])
	if leading, trailing := isTrue(given["ignoreleadingwhitespace"]), isTrue(given["ignoretrailingwhitespace"]); leading != trailing {
		p.fail(p.nameToken, "ignoreLeadingWhiteSpace and ignoreTrailingWhiteSpace must agree; to trim one side, use ltrim or rtrim in the query")
	} else if leading {
		options.set("trim", p.nameToken, "true")
	}
	if len(files.Columns) == 0 {
		files.AllStrings = !isTrue(given["inferschema"])
		return
	}
	// Declared columns go by position, whatever the header says.
	if enforce, ok := given["enforceschema"]; header && (!ok || isTrue(enforce)) {
		options.set("header", p.nameToken, "false")
		options.set("skip_header", p.nameToken, "1")
	}
	p.orderFields(options)
}
