package schema

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// SetProperties returns the table with these properties, named in lower case,
// added or replaced. The warnings are those that the change brings.
func (t Table) SetProperties(given map[string]string) (altered Table, warnings []string, err error) {
	for _, name := range slices.Sorted(maps.Keys(given)) {
		if err := checkAlterable(name); err != nil {
			return Table{}, nil, err
		}
	}
	strict := values{given: given}
	strict.integer("global_sort_partitions", 1, maxRanges)
	if strict.err != nil {
		return Table{}, nil, strict.err
	}
	if altered, err = t.with(given); err != nil {
		return Table{}, nil, err
	}
	return t.become(altered, unknownProperties(given))
}

// UnsetProperties returns the table without these properties, named in lower
// case. One that is not set is an error, unless ifExists is true.
func (t Table) UnsetProperties(names []string, ifExists bool) (altered Table, warnings []string, err error) {
	altered = t
	altered.Properties = maps.Clone(t.Properties)
	for _, name := range names {
		if err := checkAlterable(name); err != nil {
			return Table{}, nil, err
		}
		_, set := t.Properties[name]
		if name == "comment" {
			set, altered.Comment = t.Comment != "", ""
		}
		if !set && !ifExists {
			return Table{}, nil, &Error{Property: name, Message: fmt.Sprintf(
				"the table does not set the property %.80q; UNSET TBLPROPERTIES IF EXISTS allows that", name)}
		}
		delete(altered.Properties, name)
	}
	return t.become(altered, nil)
}

// AddColumns returns the table with further columns, placed before its partition
// columns. The properties may add to the lists LONG_STRING_COLUMNS,
// LOCAL_DICTIONARY_INCLUDE and LOCAL_DICTIONARY_EXCLUDE.
func (t Table) AddColumns(columns []Column, given map[string]string) (altered Table, warnings []string, err error) {
	existing := t.AllColumns()
	for _, column := range columns {
		if slices.ContainsFunc(existing, func(c Column) bool { return c.Name == column.Name }) {
			return Table{}, nil, columnError(column.Name, "is already in the table; DESCRIBE lists its columns")
		}
	}
	altered = t
	altered.Columns = slices.Concat(t.Columns, columns)
	if err := altered.checkColumns(); err != nil {
		return Table{}, nil, err
	}
	lists, err := t.extendLists(given)
	if err != nil {
		return Table{}, nil, err
	}
	if altered, err = altered.with(lists); err != nil {
		return Table{}, nil, err
	}
	if altered, warnings, err = t.become(altered, nil); err != nil {
		return Table{}, nil, err
	}
	if _, listed := t.Properties[dictionaryInclude]; !listed {
		// Every string is included already, and a list of the new ones would leave out the old.
		delete(altered.Properties, dictionaryInclude)
	}
	return altered, warnings, nil
}

// extendLists returns each given list of columns, with the table's own list in front.
func (t Table) extendLists(given map[string]string) (map[string]string, error) {
	lists := make(map[string]string, len(given))
	for _, name := range slices.Sorted(maps.Keys(given)) {
		switch {
		case strings.HasPrefix(name, "default.value."):
			return nil, &Error{Property: name, Message: "DEFAULT.VALUE is not supported: a new column is NULL in the rows already loaded"}
		case name != "long_string_columns" && name != dictionaryInclude && name != dictionaryExclude:
			return nil, &Error{Property: name, Message: fmt.Sprintf(
				"ADD COLUMNS does not take the property %.80q; it takes LONG_STRING_COLUMNS, LOCAL_DICTIONARY_INCLUDE and LOCAL_DICTIONARY_EXCLUDE", name)}
		case strings.TrimSpace(t.Properties[name]) == "":
			lists[name] = given[name]
		default:
			lists[name] = t.Properties[name] + "," + given[name]
		}
	}
	return lists, nil
}

func checkAlterable(name string) error {
	if known, _ := findProperty(strings.ToLower(name)); known.fixed {
		return propertyError(known.name, "cannot be altered; it is fixed by CREATE TABLE")
	}
	return nil
}

// become checks altered, and adds to warnings those that t did not have.
func (t Table) become(altered Table, warnings []string) (Table, []string, error) {
	after := altered.readSettings()
	if after.err != nil {
		return Table{}, nil, after.err
	}
	before := t.readSettings().warnings
	for _, warning := range after.warnings {
		if !slices.Contains(before, warning) {
			warnings = append(warnings, warning)
		}
	}
	return altered, warnings, nil
}
