// Package archive walks through the members of tar and ZIP archives.
//
// An archive that is cut off gives io.ErrUnexpectedEOF. Errors of its source, and of the
// function that visits its members, pass unchanged. Any other error means damage, unless it is a *Refusal.
package archive

import (
	"io"
	"path"
)

// Member is a file or a link in an archive. Folders are not members.
type Member struct {
	// Name is a clean, relative path with slashes.
	Name string
	Kind Kind
	// Target is the Name of the earlier member whose bytes a HardLink shares.
	Target string
	Size   int64
	// Offset is where the bytes of a File lie in the archive, as they are, or else -1.
	Offset int64
	// Open gives the bytes of a File, which last until the next member.
	Open func() (io.Reader, error)
}

// Kind is what a member is.
type Kind uint8

// The kinds of member.
const (
	File Kind = iota
	HardLink
	// Special is a symbolic link, a pipe or a device.
	Special
)

// Refusal says why a sound archive is not read, and what to do.
type Refusal struct{ Message string }

func (r *Refusal) Error() string { return r.Message }

func cleanName(name string) string { return path.Clean("/" + name)[1:] }
