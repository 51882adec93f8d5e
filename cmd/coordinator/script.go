package main

import (
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/carbonload/carbonload/internal/failure"
	"github.com/carbonload/carbonload/internal/statement"
	"github.com/carbonload/carbonload/pkg/ddl"
)

// scriptFlags say where the SQL comes from.
type scriptFlags struct {
	file, text string
	variables  []string
	// tookStdin says that the script has been read from standard input.
	tookStdin bool
}

func (s *scriptFlags) add(flags *pflag.FlagSet) {
	flags.StringVarP(&s.file, "file", "f", "", "read the script from this `file`")
	flags.StringVarP(&s.text, "execute", "e", "", "run this `SQL`")
	flags.StringArrayVar(&s.variables, "var", nil, "give ${NAME} in the script a value, as `NAME=VALUE`; may be repeated")
}

func (s *scriptFlags) parse(command *cobra.Command) ([]ddl.Statement, error) {
	variables := map[string]string{}
	for _, variable := range s.variables {
		name, value, found := strings.Cut(variable, "=")
		if !found || name == "" {
			return nil, failure.Usage.Errorf("--var takes NAME=VALUE, not %q", variable)
		}
		variables[name] = value
	}
	script, err := s.read(command)
	if err != nil {
		return nil, failure.Usage.Mark(err)
	}
	statements, err := ddl.Parse(script, variables)
	if err = failure.InvalidSQL.Mark(err); err == nil {
		err = statement.CheckStdin(statements, s.stdin(command))
	}
	if err != nil && s.file != "" {
		err = fmt.Errorf("%s, %w", s.file, err)
	}
	return statements, failure.Usage.Mark(err)
}

// stdin returns standard input, unless the script has used it up.
func (s *scriptFlags) stdin(command *cobra.Command) io.Reader {
	if s.tookStdin {
		return nil
	}
	return command.InOrStdin()
}

func (s *scriptFlags) read(command *cobra.Command) (string, error) {
	hasFile, hasText := command.Flags().Changed("file"), command.Flags().Changed("execute")
	if !hasFile && !hasText { // then the environment decides
		hasFile, hasText = s.file != "", s.text != ""
	}
	source := command.InOrStdin()
	switch {
	case hasFile && hasText:
		return "", failure.Usage.Errorf("give either -f or -e, not both")
	case hasText:
		s.file = ""
		return s.text, nil
	case hasFile && s.file != "-":
		file, err := os.Open(s.file)
		if err != nil {
			return "", err
		}
		defer file.Close()
		source, s.tookStdin = file, isStdin(file)
	default:
		s.tookStdin = true
	}
	script, err := io.ReadAll(io.LimitReader(source, ddl.MaxScriptSize+1)) // Parse refuses the extra byte
	return string(script), err
}

// isStdin tells a file such as /dev/stdin.
func isStdin(file *os.File) bool {
	info, err := file.Stat()
	stdin, stdinErr := os.Stdin.Stat()
	return err == nil && stdinErr == nil && os.SameFile(info, stdin)
}
