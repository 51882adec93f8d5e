package source

import (
	"cmp"
	"fmt"
	"hash/crc32"
	"slices"
	"strings"
	"unicode"
)

// The names that inference gives to fields follow from their spelling alone. So any later load
// can work them out again, whatever files it reads and in whatever order they have their fields.

var reservedNames = []string{"tupleid", "positionid", "positionreference"}

// LegalName returns PlainName, if that can name a column. A checksum stands in for what ASCII cannot spell.
func LegalName(spelling string) string {
	plain := PlainName(spelling)
	name := PlainName(strings.Map(func(r rune) rune {
		if r > unicode.MaxASCII {
			return ' '
		}
		return r
	}, plain))
	if name == "" || name != plain {
		name = cmp.Or(name, "column") + checksum(cmp.Or(plain, spelling))
	}
	switch {
	case unicode.IsDigit(rune(name[0])):
		return "_" + name
	case slices.Contains(reservedNames, name):
		return name + "_"
	}
	return name
}

// DistinctName names a field that would share its LegalName with another.
func DistinctName(spelling string) string { return LegalName(spelling) + checksum("="+spelling) }

func checksum(text string) string { return fmt.Sprintf("_%06x", crc32.ChecksumIEEE([]byte(text))>>8) }

// PlaceName names a field that has no name, as Spark does.
func PlaceName(place int) string { return fmt.Sprint("_c", place) }

// UniqueSpellings returns a header in lower case, with PlaceName for each empty name, and a number after each repeated one.
func UniqueSpellings(header []string) []string {
	taken := make(map[string]bool, len(header))
	for _, name := range header {
		taken[PlainName(name)] = true
	}
	spellings, uses := make([]string, len(header)), make(map[string]int, len(header))
	for place, name := range header {
		stem := cmp.Or(strings.ToLower(name), PlaceName(place))
		spelling := stem
		if uses[stem] > 0 || name == "" {
			for taken[PlainName(spelling)] {
				uses[stem] = max(uses[stem], 1) + 1
				spelling = fmt.Sprint(stem, "_", uses[stem])
			}
			taken[PlainName(spelling)] = true
		}
		uses[stem] = max(uses[stem], 1)
		spellings[place] = spelling
	}
	return spellings
}

// withInferredNames returns a header in which each field has the name that inference would give it, if a column has that name.
func (in *Input) withInferredNames(header []string) []string {
	isColumn := make(map[string]bool, len(in.Columns))
	for _, column := range in.Columns {
		isColumn[column.Name] = true
	}
	names := slices.Clone(header)
	for place, spelling := range UniqueSpellings(header) {
		if distinct := DistinctName(spelling); isColumn[distinct] {
			names[place] = distinct
		} else if legal := LegalName(spelling); isColumn[legal] && legal != PlainName(header[place]) {
			names[place] = legal
		}
	}
	return names
}
