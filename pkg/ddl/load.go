package ddl

import (
	"strings"

	"github.com/carbonload/carbonload/pkg/schema"
)

func (p *parser) load() Statement {
	p.accept("LOCAL")
	p.expect("INPATH")
	load := &Load{Paths: p.paths(), Overwrite: p.accept("OVERWRITE")}
	p.expect("INTO TABLE")
	load.Table = p.tableName()
	further := "PARTITION, OPTIONS"
	if p.accept("PARTITION") {
		load.Partition, further = p.partitionValues(), "OPTIONS"
	}
	var given pairs
	clause := p.token
	if p.accept("OPTIONS") {
		given, further = p.options(), ""
	}
	p.end(further)

	var err error
	load.Given = given.values
	load.Options, load.Warnings, err = schema.ParseLoadOptions(given.values)
	p.blame(err, given.keys, nil, clause)
	p.checkDeleteOn(given)
	return load
}

func (p *parser) paths() []string {
	at := p.token
	var paths []string
	for _, path := range splitPaths(p.text("a path")) {
		if path = strings.TrimSpace(path); path == "" {
			p.fail(at, "INPATH has an empty path; give files, folders or globs with commas between")
			break
		}
		paths = append(paths, path)
	}
	return paths
}

// splitPaths cuts a list at its commas, but not at those between a pair of braces, as in {a,b}.csv.
func splitPaths(list string) (paths []string) {
	var commas []int
	var braces []int // for each open brace, the number of commas before it
	for at, c := range list {
		switch last := len(braces) - 1; {
		case c == ',':
			commas = append(commas, at)
		case c == '{':
			braces = append(braces, len(commas))
		case c == '}' && last >= 0:
			commas, braces = commas[:braces[last]], braces[:last]
		}
	}
	start := 0
	for _, comma := range commas {
		paths, start = append(paths, list[start:comma]), comma+1
	}
	return append(paths, list[start:])
}

func (p *parser) partitionValues() []PartitionValue {
	return p.partitionClause(func(PartitionValue) {})
}

// partitionClause calls check just after each item.
func (p *parser) partitionClause(check func(PartitionValue)) []PartitionValue {
	var values []PartitionValue
	seen := map[string]bool{}
	p.list(func() {
		at := p.token
		value := PartitionValue{Column: p.columnName(), Static: p.accept("=")}
		if seen[value.Column] {
			p.fail(at, "PARTITION names %.80q twice", value.Column)
		}
		seen[value.Column] = true
		if value.Static {
			if literal := p.literal(); literal.Kind != NullLiteral {
				value.Value = &literal.Text
			}
		}
		check(value)
		values = append(values, value)
	})
	return values
}
