package schema

import (
	"maps"
	"slices"
	"strings"
)

// The limits of a table and of a load.
const (
	// MaxColumns counts the members of structs too.
	MaxColumns = 20000
	// MaxNesting is how deep ARRAY, STRUCT and MAP may lie within each other.
	MaxNesting = 32
	// maxRanges bounds the ranges that a load is cut into.
	maxRanges = 100000
)

const maxPrecision = 38

var reservedColumns = []string{"tupleid", "positionid", "positionreference"}

// Define checks a new table's columns and properties, and returns the table as
// it is to be stored: the values of case-blind properties are in lower case, and
// a "comment" property has become its Comment. The warnings name properties that
// are unknown, have no effect or fell back to a default. A failure is an *Error.
func Define(t Table) (defined Table, warnings []string, err error) {
	if err := t.checkColumns(); err != nil {
		return Table{}, nil, err
	}
	given := t.Properties
	t.Properties = nil
	if t, err = t.with(given); err != nil {
		return Table{}, nil, err
	}
	r := t.readSettings()
	if r.err != nil {
		return Table{}, nil, r.err
	}
	return t, append(r.warnings, unknownProperties(given)...), nil
}

// with returns a copy of t that also has the given properties.
func (t Table) with(given map[string]string) (Table, error) {
	merged := make(map[string]string, len(t.Properties)+len(given))
	maps.Copy(merged, t.Properties)
	for _, key := range slices.Sorted(maps.Keys(given)) {
		name, value := strings.ToLower(key), given[key]
		if reason, refused := refusedProperties[name]; refused {
			return Table{}, propertyError(name, "%s", reason)
		}
		if name == writerVersion {
			strict := values{given: map[string]string{name: value}}
			if strict.writerVersion(); strict.err != nil {
				return Table{}, strict.err
			}
		}
		if known, ok := findProperty(name); ok && !known.keepsCase {
			value = strings.ToLower(value)
		}
		if name == "comment" {
			t.Comment = value
		} else {
			merged[name] = value
		}
	}
	t.Properties = nil
	if len(merged) > 0 {
		t.Properties = merged
	}
	return t, nil
}

// ValidName reports whether name, once in lower case, may name a database, a
// table or a column: it must be made of ASCII letters, digits and underscores.
func ValidName(name string) bool {
	return name != "" && !strings.ContainsFunc(name, func(r rune) bool {
		return r != '_' && (r < '0' || r > '9') && (r < 'a' || r > 'z') && (r < 'A' || r > 'Z')
	})
}

func (t Table) checkColumns() error {
	if len(t.Columns) == 0 {
		return &Error{Message: "a table needs at least one column that is not a partition column"}
	}
	all := t.AllColumns()
	if err := checkNames(all, ""); err != nil {
		return err
	}
	checker := typeChecker{}
	for i, column := range all {
		if slices.Contains(reservedColumns, column.Name) {
			return columnError(column.Name, "has a reserved name; tupleId, positionId and positionReference cannot name columns")
		}
		if i >= len(t.Columns) && column.Type.Kind.Complex() {
			return columnError(column.Name, "is %s; a partition column cannot be an ARRAY, STRUCT or MAP", column.Type.Kind)
		}
		checker.column = column.Name
		checker.count++
		if err := checker.check(column.Type, 0); err != nil {
			return err
		}
	}
	return nil
}

// checkNames checks a table's columns, or the members of a struct in the column parent.
func checkNames(columns []Column, parent string) error {
	seen := make(map[string]bool, len(columns))
	for _, column := range columns {
		var fault string
		switch {
		case !ValidName(column.Name) || column.Name != strings.ToLower(column.Name):
			fault = "must be named with lower-case letters, digits and underscores only"
		case seen[column.Name]:
			fault = "is declared twice; names must differ in more than case"
		default:
			seen[column.Name] = true
			continue
		}
		if parent != "" {
			return columnError(parent, "has a member %.80q that %s", column.Name, fault)
		}
		return columnError(column.Name, "%s", fault)
	}
	return nil
}

// typeChecker checks the types of a table's columns in turn.
type typeChecker struct {
	column string
	count  int // columns and struct members so far
}

func (c *typeChecker) check(t Type, depth int) error {
	if t.Kind == Struct {
		c.count += len(t.Fields)
		if err := checkNames(t.Fields, c.column); err != nil {
			return err
		}
	}
	switch {
	case c.count > MaxColumns:
		return columnError(c.column, "is past the limit of %d columns, struct members included", MaxColumns)
	case t.Kind.Complex() && depth == MaxNesting:
		return columnError(c.column, "is past the type nesting limit of %d", MaxNesting)
	case !t.wellFormed():
		return columnError(c.column, "has a malformed type: %s with %d parts", t.Kind, len(t.Fields))
	case t.Kind == Decimal && (t.Precision < 1 || t.Precision > maxPrecision || t.Scale < 0 || t.Scale > t.Precision):
		return columnError(c.column, "has %s; the precision must be from 1 to %d, and the scale from 0 to the precision", t, maxPrecision)
	case t.Kind == Map && (t.Fields[0].Type.Kind.Complex() || t.Fields[0].Type.Kind == Binary):
		return columnError(c.column, "has a MAP keyed by %s; a key must be a scalar other than BINARY", t.Fields[0].Type.Kind)
	}
	for _, field := range t.Fields {
		if err := c.check(field.Type, depth+1); err != nil {
			return err
		}
	}
	return nil
}

func (t Type) wellFormed() bool {
	switch t.Kind {
	case Array:
		return len(t.Fields) == 1
	case Map:
		return len(t.Fields) == 2
	case Struct:
		return len(t.Fields) > 0
	default:
		return t.Kind >= Boolean && t.Kind < Array && len(t.Fields) == 0
	}
}

// holds reports whether the type is of this kind, or has a part that is.
func (t Type) holds(kind Kind) bool {
	return t.Kind == kind || slices.ContainsFunc(t.Fields, func(field Column) bool { return field.Type.holds(kind) })
}
