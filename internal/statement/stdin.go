package statement

import (
	"io"

	"github.com/carbonload/carbonload/internal/failure"
	"github.com/carbonload/carbonload/pkg/ddl"
)

// stdinPath stands for standard input in an INPATH, or in read_files.
const stdinPath = "-"

// CheckStdin refuses a script that would read standard input twice, or at all if stdin is nil.
func CheckStdin(statements []ddl.Statement, stdin io.Reader) error {
	firstLine := 0
	for _, statement := range statements {
		for _, path := range pathsOf(statement) {
			switch line := statement.Pos().Line; {
			case path != stdinPath:
			case stdin == nil:
				return failure.Usage.Errorf("line %d: INPATH '-' reads standard input, but the script came from there; give the script with -f or -e", line)
			case firstLine > 0:
				return failure.Usage.Errorf("line %d: INPATH '-' reads standard input, which can be read only once, and is on line %d; save it to a file to load it twice", line, firstLine)
			default:
				firstLine = line
			}
		}
	}
	return nil
}

// pathsOf returns the paths that a statement reads, as they were written.
func pathsOf(statement ddl.Statement) []string {
	var from ddl.Source
	switch statement := statement.(type) {
	case *ddl.Load:
		return statement.Paths
	case *ddl.CreateTableAs:
		return pathsOf(statement.Insert)
	case *ddl.Export:
		return pathsOf(statement.Insert)
	case *ddl.Explain:
		from = statement.Select.From
	case *ddl.Select:
		from = statement.From
	case *ddl.DescribeSource:
		from = statement.Source
	case *ddl.Insert:
		if statement.Query != nil {
			from = statement.Query.From
		}
	}
	if from.Files == nil {
		return nil
	}
	return from.Files.Paths
}
