package failure_test

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"regexp"
	"testing"

	"github.com/carbonload/carbonload/internal/failure"
)

func TestCodeOf(t *testing.T) {
	conflict := failure.Conflict.Mark(io.EOF)
	for want, errs := range map[string][]error{
		"conflict":        {conflict, fmt.Errorf("table t: %w", conflict), failure.Transient.Mark(conflict)},
		"transient":       {io.EOF},
		"bad_input":       {failure.BadInput.Mark(io.EOF)},
		"unknown_outcome": {failure.UnknownOutcome.Mark(conflict)},
		"timed_out":       {failure.TimedOut.Mark(conflict), errors.Join(failure.Transient.Mark(io.EOF), failure.TimedOut.Mark(io.EOF))},
	} {
		for _, err := range errs {
			if code := failure.CodeOf(err); code.Name != want || code.Class != failure.ClassOf(err) || !errors.Is(err, io.EOF) {
				t.Errorf("%v has the code %v, want %s", err, code, want)
			}
		}
	}
	if err := failure.Conflict.Mark(nil); err != nil {
		t.Errorf("marking nil gave %v", err)
	}
}

func TestDocsListEveryCodeWithItsExitCode(t *testing.T) {
	find := func(file, pattern string) map[string]string {
		text, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		found := map[string]string{}
		for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(string(text), -1) {
			found[match[1]] = match[2]
		}
		return found
	}
	exitCodes := map[string]string{"Transient": "1", "Environment": "1", "Internal": "1", "Usage": "2", "BadInput": "3", "UnknownOutcome": "4"}
	want := map[string]string{}
	for class, name := range find("failure.go", `(\w+) Class = "(\w+)"`) {
		want[name] = exitCodes[class]
	}
	for name, class := range find("code.go", `Code\{"(\w+)", (\w+)\}`) {
		want[name] = exitCodes[class]
	}
	if got := find("../../docs/errors.md", "(?m)^\\| `(\\w+)` \\| (\\d) \\|"); !maps.Equal(got, want) {
		t.Errorf("docs/errors.md lists\n%v\nwant\n%v", got, want)
	}
}
