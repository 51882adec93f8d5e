//go:build integration && linux

package carbondata_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/carbonload/carbonload/loadtests/testbed"
)

// question is one use of the SDK, with the check of the lines that it prints.
type question struct {
	name      string
	arguments []string
	check     func(t *testing.T, lines []string)
}

func TestTheSDKReadsExports(t *testing.T) {
	var questions []question
	for _, c := range []struct {
		name, columns, properties string
		rows, moods, filters      int
	}{
		{"many small blocks", everyType, `'sort_columns'='mood', 'range_column'='mood', 'global_sort_partitions'='20'`, 2000, 20, 64},
		{"sorted by every type", everyType, `'sort_columns'='mood,word,small,day,seen,big,whole,tiny', 'sort_scope'='global_sort',
			'global_sort_partitions'='8', 'carbon.column.compressor'='zstd'`, 1600, 8, 64},
		{"no dictionaries", everyType, `'local_dictionary_enable'='false', 'carbon.column.compressor'='gzip'`, 500, 5, 16},
		{"pages and blocklets", scalars + ", words ARRAY<STRING>", `'sort_columns'='mood,day', 'table_blocklet_size'='3'`, 70_000, 3, 32},
	} {
		definition := fmt.Sprintf("(%s) STORED AS carbondata TBLPROPERTIES ('long_string_columns'='essay', %s)", c.columns, c.properties)
		s := exportRows(t, t.TempDir(), definition, c.rows, c.moods)
		questions = append(questions, s.questions(c.name, c.filters)...)
	}
	for i, answer := range ask(t, questions) {
		t.Run(questions[i].name, func(t *testing.T) { questions[i].check(t, answer) })
	}
}

func (s sample) questions(name string, filters int) []question {
	segment := filepath.Join(s.folder, "Fact/Part0/Segment_0")
	questions := []question{{name, []string{segment}, func(t *testing.T, lines []string) {
		rows := make([][]any, len(lines))
		for i, line := range lines {
			var byName map[string]any
			decode(t, line, &byName)
			for _, column := range s.columns {
				rows[i] = append(rows[i], byName[column.Name])
			}
		}
		s.wantRows(t, rows)
	}}}
	for _, f := range s.randomFilters(filters) {
		column := s.columns[f.place].Name
		if column == "essay" {
			continue // CarbonData's own filters take '' for the NULL of a long string.
		}
		arguments := []string{segment, column, f.operator}
		if !strings.HasSuffix(f.operator, "null") { // Spark adds the same condition.
			arguments = append(arguments, s.text(f), column, "notnull")
		}
		questions = append(questions, question{fmt.Sprintf("%s/%.80s", name, strings.Join(arguments[1:], " ")), arguments, func(t *testing.T, lines []string) {
			var ids []int
			for _, line := range lines {
				id, err := strconv.Atoi(line)
				testbed.Must(t, err)
				ids = append(ids, id)
			}
			slices.Sort(ids)
			if want := s.matching(f); !slices.Equal(ids, want) {
				t.Errorf("got %d rows, want %d", len(ids), len(want))
			}
		}})
	}
	return questions
}

// ask returns the lines of each answer.
func ask(t *testing.T, questions []question) (answers [][]string) {
	classes := t.TempDir()
	classPath := strings.Join([]string{classes, installed(t, "cls"), installed(t, "sdklib") + "/*"}, ":")
	testbed.Start(t, exec.Command(installed(t, "jdk8/bin/javac"), "-proc:none", "-d", classes, "-cp", classPath, "testdata/Judge.java")).WantExit(0)
	var input, log bytes.Buffer
	for _, q := range questions {
		testbed.Must(t, json.NewEncoder(&input).Encode(q.arguments))
	}
	judge := exec.CommandContext(t.Context(), installed(t, "jdk8/bin/java"),
		"-Xmx1g", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-Duser.timezone=UTC", "-Dfile.encoding=UTF-8", "-cp", classPath, "Judge")
	judge.Stdin, judge.Stderr = &input, &log
	output, err := judge.Output()
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("the SDK said: %.6000s", &log)
		}
	})
	testbed.Must(t, err)
	var answer []string
	for line := range strings.Lines(string(output)) {
		if line == ".\n" {
			answers, answer = append(answers, answer), nil
		} else {
			answer = append(answer, strings.TrimSuffix(line, "\n"))
		}
	}
	if len(answers) != len(questions) {
		t.Fatalf("%d questions got %d answers", len(questions), len(answers))
	}
	return answers
}
