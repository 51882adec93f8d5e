package statement

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/carbonload/carbonload/internal/failure"
	"github.com/carbonload/carbonload/internal/value/datetime"
	"github.com/carbonload/carbonload/pkg/ddl"
	"github.com/carbonload/carbonload/pkg/schema"
)

func (s *script) set(set *ddl.Set, report *Report) error {
	if set.Option == "timezone" {
		if _, err := datetime.LoadZone(set.Value); err != nil {
			return failure.Usage.Errorf("the time zone %w", err)
		}
	}
	switch {
	case set.Option != "":
		s.defaults[set.Option], report.Outcome = set.Value, DefaultSet{Option: set.Option, Value: set.Value}
	case strings.HasPrefix(strings.ToLower(set.Key), "carbon.input.segments."):
		s.warn(report, fmt.Sprintf("SET %.200q has no effect here: a query reads all of a table's segments", set.Key))
	default: // The value may be a password.
		s.warn(report, fmt.Sprintf("SET %.200q has no effect here", set.Key))
	}
	return nil
}

// loadOptions lays the given options over what SET has chosen.
// As in CarbonData, the target's own properties beat SET. The warnings are about the given options.
func (s *script) loadOptions(target schema.Table, given map[string]string) (schema.LoadOptions, []string, error) {
	all := maps.Clone(s.defaults)
	maps.DeleteFunc(all, func(name, _ string) bool { return target.Properties[name] != "" })
	isLocal := strings.EqualFold(all["sort_scope"], string(schema.LocalSort))
	if target.Properties["sort_columns"] == "" || isLocal && len(target.PartitionBy) > 0 {
		delete(all, "sort_scope") // It is meant for the script's other tables.
	}
	options, warnings, err := schema.ParseLoadOptions(merged(all, given))
	_, ownWarnings, _ := schema.ParseLoadOptions(given)
	warnings = slices.DeleteFunc(warnings, func(warning string) bool { return !slices.Contains(ownWarnings, warning) })
	return options, warnings, failure.Usage.Mark(err)
}

// merged lays each set of options or properties over those before it.
func merged(layers ...map[string]string) map[string]string {
	all := map[string]string{}
	for _, layer := range layers {
		maps.Copy(all, layer)
	}
	return all
}
