// Package cli holds what the two programs share: flags, logs, signals, the metrics port and exit codes.
package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"regexp"
	"runtime/debug"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/carbonload/carbonload/internal/console/spell"
	"github.com/carbonload/carbonload/internal/failure"
)

// version is set by the linker in release builds.
var version string

// Version returns the release's name, or else what Go knows of the source.
func Version() string {
	built := "(devel)"
	if info, ok := debug.ReadBuildInfo(); ok {
		built = cmp.Or(info.Main.Version, built)
	}
	return cmp.Or(version, built)
}

// ranError marks the error of a command that ran. Every other error is cobra's, about the command line.
type ranError struct{ error }

func (e ranError) Unwrap() error { return e.error }

// Action makes a command's RunE. It first fills the flags that were not given from the environment.
func Action(run func(context.Context, *cobra.Command) error) func(*cobra.Command, []string) error {
	return func(command *cobra.Command, _ []string) error {
		if err := readEnvironment(command.Flags()); err != nil {
			return err
		}
		if err := run(command.Context(), command); err != nil {
			return ranError{err}
		}
		return nil
	}
}

var urlLogin = regexp.MustCompile(`://\S*@`)

// Main runs a program and returns its exit code.
func Main(root *cobra.Command) int {
	surviveClosedPipes()
	root.Version, root.SilenceErrors, root.SilenceUsage = Version(), true, true
	command, err := root.ExecuteC()
	if err == nil {
		return 0
	}
	message := spell.Safe(strings.ReplaceAll(err.Error(), "\n", "; "))
	if _, ran := errors.AsType[ranError](err); !ran {
		// Cobra repeats the argument that it cannot place, which may be a URL with a password.
		fmt.Fprintf(root.ErrOrStderr(), "error: %s\nRun '%s --help' for usage.\n", urlLogin.ReplaceAllString(message, "://"), command.CommandPath())
		return 2
	}
	fmt.Fprintf(root.ErrOrStderr(), "error: %s\n", message)
	switch failure.ClassOf(err) {
	case failure.Usage:
		return 2
	case failure.BadInput:
		return 3
	case failure.UnknownOutcome:
		return 4
	default:
		return 1
	}
}

// readEnvironment gives each flag its twin: CARBONLOAD_SPLIT_SIZE for --split-size.
// The twin of a flag that may be repeated holds one value on each line.
func readEnvironment(flags *pflag.FlagSet) (err error) {
	flags.VisitAll(func(flag *pflag.Flag) {
		name := "CARBONLOAD_" + strings.ToUpper(strings.ReplaceAll(flag.Name, "-", "_"))
		text := os.Getenv(name)
		if text == "" || flag.Changed || flag.Name == "help" || flag.Name == "version" {
			return
		}
		values := []string{text}
		if _, repeatable := flag.Value.(pflag.SliceValue); repeatable {
			values = strings.FieldsFunc(text, func(r rune) bool { return r == '\n' || r == '\r' })
		}
		for _, value := range values {
			if setErr := flag.Value.Set(value); setErr != nil {
				err = cmp.Or(err, fmt.Errorf("%s: %w", name, setErr))
			}
		}
	})
	return err
}
