package ddl

import (
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/carbonload/carbonload/pkg/schema"
)

var segmentID = regexp.MustCompile(`^\d{1,18}(\.\d{1,18})?$`)

func (p *parser) alterTable() Statement {
	table := p.tableName()
	switch {
	case p.accept("SET TBLPROPERTIES"):
		var given pairs
		p.properties(&given)
		return &SetProperties{Table: table, Properties: given.values, Warnings: given.warnings}
	case p.accept("UNSET TBLPROPERTIES"):
		return p.unsetProperties(table)
	case p.accept("ADD COLUMNS"), p.accept("ADD COLUMN"):
		return p.addColumns(table)
	case p.accept("COMPACT"):
		return p.compact(table)
	case p.accept("DROP PARTITION"):
		return p.dropPartitions(table, false)
	case p.accept("DROP IF EXISTS PARTITION"):
		return p.dropPartitions(table, true)
	}
	p.refuse(unsupportedAlterations)
	p.expected("SET TBLPROPERTIES, UNSET TBLPROPERTIES, ADD COLUMNS, DROP PARTITION or COMPACT")
	return &SetProperties{}
}

func (p *parser) unsetProperties(table TableName) Statement {
	unset := &UnsetProperties{Table: table, IfExists: p.accept("IF EXISTS")}
	unset.Names = p.distinct(func() string {
		_, name := p.key()
		return name
	})
	return unset
}

// distinct reads a list and drops its repeats.
func (p *parser) distinct(item func() string) []string {
	var items []string
	seen := map[string]bool{}
	p.list(func() {
		if text := item(); !seen[text] {
			seen[text], items = true, append(items, text)
		}
	})
	return items
}

func (p *parser) addColumns(table TableName) Statement {
	ifNotExists := p.accept("IF NOT EXISTS")
	clause, reader := p.token, newColumnParser(p)
	reader.adding = true
	columns := reader.columns()
	var given pairs
	if p.accept("TBLPROPERTIES") {
		p.properties(&given)
	}
	// What is wrong in an empty table is wrong in any, and is better found before the script runs.
	_, _, err := schema.Table{}.AddColumns(columns, nil)
	p.blame(err, nil, reader.declared, clause)
	return &AddColumns{Table: table, IfNotExists: ifNotExists, Columns: columns, Properties: given.values, Warnings: given.warnings}
}

func (p *parser) compact(table TableName) Statement {
	at := p.token
	compact := &Compact{Table: table, Mode: CompactionMode(strings.ToUpper(p.text("MINOR, MAJOR or CUSTOM")))}
	switch compact.Mode {
	case Minor, Major:
		if p.is("WHERE") {
			p.fail(p.token, "a %s compaction chooses its own segments; use COMPACT 'CUSTOM' to list them", compact.Mode)
		}
	case Custom:
		if !p.accept("WHERE SEGMENT . ID IN") {
			p.expected("WHERE SEGMENT.ID IN (...) to list the segments of a CUSTOM compaction")
		}
		compact.Segments = p.segmentIDs()
	default:
		p.fail(at, "this kind of compaction is not supported; use 'MINOR', 'MAJOR' or 'CUSTOM'")
	}
	return compact
}

func (p *parser) segmentIDs() []string {
	return p.distinct(func() string {
		if !segmentID.MatchString(p.token.text) {
			p.expected("a segment id such as 3 or 0.1")
		}
		return p.advance().text
	})
}

// deleteSegments returns nil if no test of segments comes next.
func (p *parser) deleteSegments(table TableName) *DeleteSegments {
	deletion := &DeleteSegments{Table: table}
	switch {
	case p.accept("WHERE SEGMENT . ID"):
		p.expect("IN")
		deletion.Segments = p.segmentIDs()
	case p.accept("WHERE SEGMENT . STARTTIME"):
		p.expect("BEFORE")
		deletion.Before = p.instant()
	default:
		return nil
	}
	return deletion
}

func (p *parser) instant() time.Time {
	at := p.token
	text := strings.Replace(strings.TrimSpace(p.text("a time")), "T", " ", 1)
	for _, layout := range []string{time.DateTime, time.DateTime + "Z07:00", time.DateOnly} {
		if instant, err := time.Parse(layout, text); err == nil {
			return instant.UTC()
		}
	}
	p.fail(at, "expected a time such as '2026-01-31 23:59:00', which is in UTC, or '2026-01-31 23:59:00+08:00'")
	return time.Time{}
}

func (p *parser) cleanFiles() Statement {
	clean := &CleanFiles{Table: p.forTable(), Statistics: true}
	if !p.accept("OPTIONS") {
		return clean
	}
	flags := map[string]*bool{
		"dryrun": &clean.DryRun, "force": &clean.Force, "statistics": &clean.Statistics,
		"stale_inprogress": &clean.StaleInProgress,
	}
	given := p.options()
	for _, name := range slices.Sorted(maps.Keys(given.values)) {
		flag, known := flags[name]
		switch value := strings.ToLower(strings.TrimSpace(given.values[name])); {
		case !known:
			p.fail(given.keys[name], "unknown option of CLEAN FILES; it takes DRYRUN, FORCE, STALE_INPROGRESS and STATISTICS")
		case value != "true" && value != "false":
			p.fail(given.keys[name], "%s must be true or false, not %.80q", strings.ToUpper(name), value)
		default:
			*flag = value == "true"
		}
	}
	return clean
}
