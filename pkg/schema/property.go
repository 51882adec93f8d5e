package schema

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// property is what is known of a table property, apart from how it is read.
type property struct {
	name string
	// fallback spells the default for people. It is empty for none.
	fallback  string
	fixed     bool // ALTER TABLE cannot change it
	keepsCase bool
	// noEffect, when set, says why the property changes nothing here.
	noEffect string
}

const (
	noInvertedIndex = "blocks have no inverted index"
	noCache         = "readers keep no cache; every scalar column has statistics"
)

var properties = []property{
	{name: "sort_columns"},
	{name: "sort_scope"},
	{name: "range_column"},
	{name: "global_sort_partitions", fallback: "automatic"},
	{name: "long_string_columns"},
	{name: "table_blocksize", fallback: "1024", fixed: true},
	{name: "table_blocklet_size", fallback: "64", fixed: true},
	{name: "table_page_size_inmb", fallback: "128", fixed: true},
	{name: "carbon.column.compressor", fallback: "snappy", fixed: true},
	{name: "parquet_writer_version", fallback: "v2"},
	{name: "local_dictionary_enable", fallback: "true"},
	{name: "local_dictionary_threshold", fallback: "automatic"},
	{name: "local_dictionary_include", fallback: "all strings"},
	{name: "local_dictionary_exclude"},
	{name: "dateformat", fallback: "ISO 8601", keepsCase: true},
	{name: "timestampformat", fallback: "ISO 8601", keepsCase: true},
	{name: "bad_record_path", fixed: true, keepsCase: true},
	{name: "auto_load_merge", fallback: "false", fixed: true},
	{name: "minor_compaction_size", fallback: "no limit"},
	{name: "major_compaction_size", fallback: "1024"},
	{name: "compaction_level_threshold", fallback: "4,3"},
	{name: "compaction_preserve_segments", fallback: "0", fixed: true},
	{name: "allowed_compaction_days", fallback: "0", fixed: true},
	{name: "comment", keepsCase: true},
	{name: "inverted_index", fixed: true, noEffect: noInvertedIndex},
	{name: "no_inverted_index", fixed: true, noEffect: noInvertedIndex},
	{name: "column_meta_cache", noEffect: noCache},
	{name: "cache_level", noEffect: noCache},
	{name: "flat_folder", fixed: true, noEffect: "each load has a folder of its own"},
	{name: "load_min_size_inmb", noEffect: noNodes},
	{name: "streaming", noEffect: "rows arrive through LOAD DATA only"},
}

const (
	noGlobalDictionary = "is not supported: global dictionaries are gone from CarbonData; see LOCAL_DICTIONARY_INCLUDE and LOCAL_DICTIONARY_EXCLUDE"
	noBuckets          = "is not supported: tables have no bucketing; use RANGE_COLUMN or PARTITIONED BY"
	noNodes            = "work is shared out by partition, not by node"
)

// refusedProperties says why each of these may not be given.
var refusedProperties = map[string]string{
	"dictionary_include": noGlobalDictionary,
	"dictionary_exclude": noGlobalDictionary,
	"bucket_number":      noBuckets,
	"bucket_columns":     noBuckets,
	"bucketnumber":       noBuckets,
	"bucketcolumns":      noBuckets,
	"spatial_index":      "is not supported: tables have no spatial index",
	"format_version":     "is reserved: the table's log records it",
}

func findProperty(name string) (property, bool) {
	i := slices.IndexFunc(properties, func(p property) bool { return p.name == name })
	if i < 0 {
		return property{}, false
	}
	return properties[i], true
}

// unknownProperties warns of the names that mean nothing here. Past the first
// few it only counts them, since suggestions are slow to find and to read.
func unknownProperties(given map[string]string) []string {
	const most = 20
	known := make([]string, len(properties))
	for i, p := range properties {
		known[i] = p.name
	}
	unknown := slices.DeleteFunc(slices.Sorted(maps.Keys(given)), func(name string) bool {
		return slices.Contains(known, strings.ToLower(name))
	})
	var warnings []string
	for _, name := range unknown[:min(len(unknown), most)] {
		advice := "the nearest known name is " + nearest(name, known)
		if _, ok := optionReaders[name]; ok {
			advice = "it is an option of LOAD DATA"
		}
		warnings = append(warnings, fmt.Sprintf("unknown table property %.80q is stored and has no effect; %s", name, advice))
	}
	if len(unknown) > most {
		warnings = append(warnings, fmt.Sprintf("%d more table properties are unknown", len(unknown)-most))
	}
	return warnings
}

// Property is a table property as it applies to a table.
type Property struct {
	// Name is in lower case.
	Name string
	// Value is for people to read: a default may be a phrase such as "automatic".
	Value string
	// Default says that the table does not set the property, or that its value was set aside.
	Default bool
}

// EffectiveProperties lists each property that has an effect, with the value
// that applies, and then the others that the table stores.
func (t Table) EffectiveProperties() ([]Property, error) {
	r := t.readSettings()
	if r.err != nil {
		return nil, r.err
	}
	var list []Property
	rest := maps.Clone(t.Properties)
	for _, p := range properties {
		if p.noEffect != "" || p.name == "comment" {
			continue
		}
		value, set := t.Properties[p.name]
		set = set && !r.setAside[p.name]
		switch {
		case p.name == "sort_scope":
			value = string(r.settings.SortScope)
		case !set:
			value = cmp.Or(p.fallback, "none")
		}
		list = append(list, Property{Name: p.name, Value: value, Default: !set})
		delete(rest, p.name)
	}
	for _, name := range slices.Sorted(maps.Keys(rest)) {
		list = append(list, Property{Name: name, Value: rest[name]})
	}
	return list, nil
}
