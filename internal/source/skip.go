package source

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/carbonload/carbonload/internal/failure"
	"github.com/carbonload/carbonload/internal/source/codec"
)

// This file holds the rules for what is found in a folder or an archive, rather than named by INPATH.

// remark is a reason to warn of some files or folders.
type remark struct{ verb, thing, which string }

// copyingSuffix ends the name of a file until hdfs dfs -put or -cp has written all of it.
const copyingSuffix = "._COPYING_"

var (
	hiddenFile       = &remark{"skipping", "file", "named _* or .*"}
	halfCopiedFile   = &remark{"skipping", "file", "named *" + copyingSuffix + ", which Hadoop has not finished copying"}
	unfinishedFolder = &remark{"skipping", "folder", "of hidden files or of another job's unfinished output, which INPATH must name to have it read"}
	doubtfulFolder   = &remark{"reading", "folder", "named _* or .*, which may hold another job's unfinished output"}
	brokenLink       = &remark{"skipping", "symbolic link", "leading nowhere"}
	specialMember    = &remark{"skipping", "archive member", "of a kind that holds no bytes, such as a symbolic link"}
	replacedMember   = &remark{"reading only the last of", "archive member", "stored more than once"}
	twinFile         = &remark{"reading", "compressed file", "beside a plain one of the same name, which may double rows"}
	insideTable      = &remark{"reading files of", "table", "without the log, though a Delta table or a Hudi table keeps the files of rows that were replaced or deleted"}
	unmatchedChoice  = &remark{"skipping", "path", "that {...} spells but that is not there"}
	emptyPrefix      = &remark{"finding no key under", "path", "in a bucket, where an empty folder cannot be told from a mistyped one"}
)

// judgeFile returns why a file of this name is skipped, or nil.
func judgeFile(name string) *remark {
	switch {
	case strings.HasSuffix(name, copyingSuffix):
		return halfCopiedFile
	case isHidden(name):
		return hiddenFile
	}
	return nil
}

// judgeFolder returns unfinishedFolder, doubtfulFolder or nil.
func judgeFolder(name string) *remark {
	unfinished := strings.HasPrefix(name, ".") || strings.HasPrefix(name, "_tmp.") ||
		name == "_temporary" || name == "_impala_insert_staging" || name == "_spark_metadata"
	switch {
	case unfinished && !strings.Contains(name, "="):
		return unfinishedFolder
	case isHidden(name):
		return doubtfulFolder
	}
	return nil
}

func isHidden(name string) bool { return strings.HasPrefix(name, "_") || strings.HasPrefix(name, ".") }

// tableLogs names the kind of table that a folder is, by the folder of the log that it holds.
var tableLogs = map[string]string{"_delta_log": "Delta table", ".hoodie": "Hudi table"}

func tableError(kind, folder string) error {
	return failure.BadInput.Errorf("the input %q is a %s, whose folder also keeps rows that were replaced or deleted; "+
		"export its rows with an engine that reads its log, and load those", folder, kind)
}

// passedOver collects the locations that each remark is about.
type passedOver map[*remark]map[string]bool

func (p passedOver) note(why *remark, location string) {
	if p[why] == nil {
		p[why] = map[string]bool{}
	}
	p[why][location] = true
}

func (p passedOver) merge(other passedOver) {
	for why, locations := range other {
		for location := range locations {
			p.note(why, location)
		}
	}
}

// noteTwins looks among sorted files for x.csv.gz beside x.csv, as gzip -k leaves them.
func (p passedOver) noteTwins(files []File) {
	for i, file := range files {
		c := codec.ForName(file.Location)
		if c == nil {
			continue
		}
		plain := file.Location[:len(file.Location)-len(c.Extension)]
		if _, found := slices.BinarySearchFunc(files[:i], plain, func(f File, name string) int { return cmp.Compare(f.Location, name) }); found {
			p.note(twinFile, file.Location)
		}
	}
}

func (p passedOver) warnings() (warnings []string) {
	for _, why := range []*remark{
		hiddenFile, unfinishedFolder, doubtfulFolder, halfCopiedFile, brokenLink, specialMember, replacedMember, twinFile, insideTable, unmatchedChoice, emptyPrefix,
	} {
		if locations := slices.Sorted(maps.Keys(p[why])); len(locations) > 0 {
			warnings = append(warnings, why.verb+" "+Plural(len(locations), why.thing)+" "+why.which+": "+QuoteSome(locations))
		}
	}
	return warnings
}

func noInputError(paths []string) error {
	return failure.InputNotFound.Errorf("no input file in %s: empty files, and those in a folder whose names start with _ or . or end with %s, are skipped, "+
		"as are folders of unfinished output, such as _temporary", QuoteSome(paths), copyingSuffix)
}
