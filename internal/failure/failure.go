// Package failure classes errors by what the user should do about them, which
// decides the exit code and whether a task is tried again.
package failure

import (
	"errors"
	"fmt"
)

// Class is a kind of failure.
type Class string

// The classes. An error that was never marked is Transient.
const (
	// Transient failures may pass by themselves.
	Transient Class = "transient"
	// Environment failures, such as a full disk, last until an operator acts.
	Environment Class = "environment"
	// Usage failures lie in the command line or the statement.
	Usage Class = "usage"
	// BadInput failures lie in the data.
	BadInput Class = "bad_input"
	// Internal failures are bugs, which another try would only meet again.
	Internal Class = "internal"
	// UnknownOutcome means that a commit may or may not have happened.
	UnknownOutcome Class = "unknown_outcome"
)

type classed struct {
	error
	class Class
}

func (e classed) Unwrap() error { return e.error }

// Mark returns err with this class, or nil if err is nil.
func (c Class) Mark(err error) error {
	if err == nil {
		return nil
	}
	return classed{err, c}
}

// Errorf formats an error of this class.
func (c Class) Errorf(format string, args ...any) error {
	return c.Mark(fmt.Errorf(format, args...))
}

// ClassOf returns the outermost class that err was marked with.
func ClassOf(err error) Class {
	if marked, ok := errors.AsType[classed](err); ok {
		return marked.class
	}
	return Transient
}

// Default is Mark for an error that has no class yet. Any other it returns as it is.
func (c Class) Default(err error) error {
	if _, marked := errors.AsType[classed](err); marked {
		return err
	}
	return c.Mark(err)
}
