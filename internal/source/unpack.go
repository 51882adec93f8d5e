package source

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/carbonload/carbonload/internal/failure"
	"github.com/carbonload/carbonload/internal/source/archive"
)

// memberMark follows the name of an archive in the Location of its members.
const memberMark = "!"

// ArchiveOf returns the location of the archive that a member is in, or "" if this is no member's location.
func ArchiveOf(location string) string {
	return location[:max(0, strings.LastIndex(location, memberMark+"/"))]
}

// unpacker makes files of the members of one archive, in one pass through it.
// Those of a plain tar stay where they are, and all others are copied.
type unpacker struct {
	ctx    context.Context
	in     *Input
	copies spool
	// members holds the last of each name, as unpacking the archive would leave it.
	members map[string]File
	passed  passedOver
}

// unpack returns the files, sorted and not empty, that stand for a packed one.
func unpack(ctx context.Context, in *Input, packed packing, spooler *Spooler, memory int64) ([]File, passedOver, error) {
	u := &unpacker{ctx: ctx, in: in, copies: spool{spooler: spooler}, members: map[string]File{}, passed: passedOver{}}
	defer u.copies.abort()
	if err := u.walk(packed, memory); err != nil {
		return nil, nil, err
	}
	if err := u.copies.close(ctx); err != nil {
		return nil, nil, err
	}
	files := slices.SortedFunc(maps.Values(u.members), func(a, b File) int { return cmp.Compare(a.Location, b.Location) })
	files = slices.DeleteFunc(files, func(file File) bool { return file.Size == 0 })
	u.passed.noteTwins(files)
	return files, u.passed, nil
}

func (u *unpacker) walk(packed packing, memory int64) error {
	file := u.in.File
	switch {
	case packed == zipArchive:
		return u.explain("ZIP", archive.WalkZip(u.in, file.Size, u.visit))
	case !file.Compressed():
		return u.explain("tar", archive.WalkTar(io.NewSectionReader(u.in, 0, file.Size), u.visit))
	}
	content := u.in.ReadAhead(u.ctx, memory, func(stream io.Reader) io.Reader { return stream }, nil)
	defer content.Close()
	if packed == tarArchive {
		return u.explain("tar", archive.WalkTar(content, u.visit))
	}
	whole, err := u.copies.add(u.ctx, file.Location, content)
	whole.decompressed = true
	u.members[""] = whole
	return err
}

func (u *unpacker) visit(member archive.Member) error {
	if err := u.ctx.Err(); err != nil {
		return err
	}
	root := u.in.File.Location + memberMark
	location := root + "/" + member.Name
	if admitted, err := u.admit(root, member.Name); !admitted {
		return err
	}
	var file File
	switch stored := u.in.File.stored(); {
	case member.Kind == archive.Special:
		u.passed.note(specialMember, location)
	case member.Kind == archive.HardLink && member.Target == member.Name: // tar was given the file twice
		return nil
	case member.Kind == archive.HardLink:
		var found bool
		if file, found = u.members[member.Target]; !found {
			return FormatErrorf(0, "the member %q is a hard link to %q, which is skipped or missing; unpack the archive", member.Name, member.Target)
		}
	case member.Offset >= 0 && !u.in.File.Compressed() && utf8.ValidString(stored.Location): // as a plan's JSON needs
		file = File{Size: member.Size, Holder: &stored, Offset: u.in.File.Offset + member.Offset}
	default:
		content, err := member.Open()
		if err == nil {
			file, err = u.copies.add(u.ctx, location, content)
		}
		if err != nil {
			return &memberError{member.Name, err}
		}
	}
	if _, again := u.members[member.Name]; again {
		u.passed.note(replacedMember, location)
	}
	file.Location = location
	u.members[member.Name] = file
	return nil
}

// admit applies the rules for a folder to a member's path.
func (u *unpacker) admit(root, name string) (bool, error) {
	segments := strings.Split(name, "/")
	last := len(segments) - 1
	var doubtful []string
	for _, segment := range segments[:last] {
		if kind, isLog := tableLogs[segment]; isLog {
			return false, tableError(kind, root)
		}
		switch root += "/" + segment; judgeFolder(segment) {
		case unfinishedFolder:
			u.passed.note(unfinishedFolder, root)
			return false, nil
		case doubtfulFolder:
			doubtful = append(doubtful, root)
		}
	}
	if why := judgeFile(segments[last]); why != nil {
		u.passed.note(why, root+"/"+segments[last])
		return false, nil
	}
	for _, folder := range doubtful {
		u.passed.note(doubtfulFolder, folder)
	}
	return true, nil
}

// isClassed reports whether an error has been marked with a class, even Transient.
func isClassed(err error) bool {
	return failure.ClassOf(failure.BadInput.Default(err)) == failure.ClassOf(err)
}

// memberError is a failure to copy one member.
type memberError struct {
	name string
	err  error
}

func (e *memberError) Error() string { return e.err.Error() }
func (e *memberError) Unwrap() error { return e.err }

// explain words the errors of package archive. Those of a store or a codec have a class already.
func (u *unpacker) explain(kind string, err error) error {
	_, short := errors.AsType[*MemoryError](err)
	if err == nil || short || u.ctx.Err() != nil || isClassed(err) {
		return err
	}
	place := ""
	if member, ok := errors.AsType[*memberError](err); ok {
		place = fmt.Sprintf("member %q: ", member.name)
	}
	switch _, refused := errors.AsType[*archive.Refusal](err); {
	case refused:
		return FormatErrorf(0, "%s%v", place, err)
	case errors.Is(err, io.ErrUnexpectedEOF):
		return FormatErrorf(0, "%sthe %s archive is cut off; fetch or write it again", place, kind)
	}
	return FormatErrorf(0, "%sthe %s archive is damaged (%v); fetch or write it again", place, kind, err)
}
