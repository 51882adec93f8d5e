package schema

import (
	"fmt"
	"math"
	"strconv"
	"strings"
)

const (
	megabyte  = 1 << 20
	unbounded = math.MaxInt32
)

// values reads table properties or load options by name. It keeps the first
// error, so that a series of reads needs one check at its end.
type values struct {
	given    map[string]string
	warnings []string
	err      error
}

func (v *values) has(name string) bool {
	_, ok := v.given[name]
	return ok
}

func (v *values) trimmed(name string) string { return strings.TrimSpace(v.given[name]) }

func (v *values) fail(name, format string, args ...any) {
	if v.err == nil {
		v.err = propertyError(name, format, args...)
	}
}

// refuse fails with the value that was given and a description of those allowed.
func (v *values) refuse(name, allowed string) {
	v.fail(name, "must be %s, not %.80q", allowed, v.given[name])
}

func (v *values) warn(name, format string, args ...any) {
	v.warnings = append(v.warnings, strings.ToUpper(name)+" "+fmt.Sprintf(format, args...))
}

// choice returns the one of choices that the value spells in any case, or "" when none is given.
func (v *values) choice(name string, choices ...string) string {
	if !v.has(name) {
		return ""
	}
	for _, choice := range choices {
		if strings.EqualFold(v.trimmed(name), choice) {
			return choice
		}
	}
	last := len(choices) - 1
	v.refuse(name, strings.Join(choices[:last], ", ")+" or "+choices[last])
	return ""
}

func (v *values) boolean(name string) bool { return v.choice(name, "true", "false") == "true" }

func (v *values) scope() SortScope {
	return SortScope(v.choice("sort_scope", string(NoSort), string(LocalSort), string(GlobalSort)))
}

const writerVersion = "parquet_writer_version"

func (v *values) writerVersion() WriterVersion {
	return WriterVersion(v.choice(writerVersion, string(WriterV1), string(WriterV2)))
}

// integer returns a whole number from low to high, or 0 when none is given.
func (v *values) integer(name string, low, high int) int {
	n, ok := parseInteger(v.given[name], low, high)
	if !ok && v.has(name) {
		v.refuse(name, fmt.Sprintf("a whole number from %d to %d", low, high))
	}
	return n
}

// size reads a count of megabytes such as 512, 512M or 512 MB, and returns bytes.
func (v *values) size(name string, low, high, fallback int) int64 {
	if !v.has(name) {
		return int64(fallback) * megabyte
	}
	text := strings.ToLower(v.trimmed(name))
	digits, cut := strings.CutSuffix(text, "mb")
	if !cut {
		digits = strings.TrimSuffix(text, "m")
	}
	n, ok := parseInteger(digits, low, high)
	if !ok {
		limits := fmt.Sprintf(" from %d to %d", low, high)
		if high == unbounded {
			limits = fmt.Sprintf(" from %d up", max(low, 0))
		}
		v.refuse(name, "a whole number of megabytes"+limits+", such as 512 or 512MB")
	}
	return int64(n) * megabyte
}

func parseInteger(text string, low, high int) (int, bool) {
	n, err := strconv.Atoi(strings.TrimSpace(text))
	if err != nil || n < low || n > high {
		return 0, false
	}
	return n, true
}
