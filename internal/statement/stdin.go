package statement

import (
	"io"

	"github.com/carbonload/carbonload/internal/failure"
	"github.com/carbonload/carbonload/pkg/ddl"
)

// stdinPath stands for standard input in an INPATH.
const stdinPath = "-"

// CheckStdin refuses a script that would read standard input twice, or at all if stdin is nil.
func CheckStdin(statements []ddl.Statement, stdin io.Reader) error {
	firstLine := 0
	for _, statement := range statements {
		load, isLoad := statement.(*ddl.Load)
		if !isLoad {
			continue
		}
		for _, path := range load.Paths {
			switch line := load.Pos().Line; {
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
