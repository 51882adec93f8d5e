package storage

import (
	"crypto/rand"
	"errors"
	"regexp"
)

// ErrNotDurable is matched by the error of a PutIfAbsent that did put its file
// in place, whole and for all to see, but could not make it safe from a power cut.
var ErrNotDurable = errors.New("the file is in place, but may not survive a power cut")

type noEffect struct{ error }

func (e noEffect) Unwrap() error { return e.error }

// NoEffect marks the error, which may be nil, of a PutIfAbsent whose file has not appeared and never will.
func NoEffect(err error) error {
	if err == nil {
		return nil
	}
	return noEffect{err}
}

// HadNoEffect reports whether the store vouches that the PutIfAbsent which failed with err
// has not made its file appear, and never will. If not, a missing file proves nothing:
// the request may still be on its way.
func HadNoEffect(err error) bool {
	_, marked := errors.AsType[noEffect](err)
	return marked
}

// TempBeside returns a new name in the folder of location, under which a store can prepare
// that file. Its leading dot hides it from readers of a table.
func TempBeside(location string) string {
	return Join(Dir(location), "."+rand.Text()+".tmp")
}

var tempPattern = regexp.MustCompile(`^\.[A-Z2-7]{26,}\.tmp$`)

// IsTemp reports whether a name in a folder is one that PutIfAbsent uses while it works, and
// leaves behind if it is killed. Removing one that is in use can fail that call, but does no other harm.
func IsTemp(name string) bool {
	return tempPattern.MatchString(name)
}
