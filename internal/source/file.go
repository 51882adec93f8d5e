package source

import (
	"cmp"
	"encoding/json"
	"strings"
	"time"

	"github.com/carbonload/carbonload/internal/source/codec"
	"github.com/carbonload/carbonload/internal/storage"
)

// File is one input file. A plan holds them all as JSON, and there may be a million.
type File struct {
	// Location is the name that users know the file by. If it has a Holder, no store knows that name.
	Location string    `json:"location"`
	Size     int64     `json:"size"`
	ModTime  time.Time `json:"mod_time,omitzero"`
	// ETag is set in a store of objects, where it and not ModTime tells one content from another.
	ETag string `json:"etag,omitempty"`
	// Holder, if set, has the file's bytes from Offset on: it is an archive, or a Spooler's copy.
	Holder *Holder `json:"holder,omitempty"`
	Offset int64   `json:"offset,omitempty"`
	// Constants, when set, replaces Spec.Constants: it holds a block's partition values as the log spells them.
	Constants map[string]*string `json:"constants,omitempty"`

	// Inspect sets the rest.

	// Format is the name of a Driver, or empty for the first.
	Format string `json:"format,omitempty"`
	// Codec labels the compression of the file as a whole, if it has any.
	Codec  string `json:"codec,omitempty"`
	Access Access `json:"access,omitempty"`
	// DecoderMemory is the Request.Memory that decompressing the file takes, judged by its start.
	// A scan may get by with less, or find that a later part needs more.
	DecoderMemory int64 `json:"decoder_memory,omitempty"`
	// Absent holds the places of the columns that the file lacks, which Input.Bind has made constants.
	Absent []int `json:"absent,omitempty"`
	// SortedBy names the columns that one of a table's own blocks says it is sorted by.
	SortedBy []string `json:"sorted_by,omitempty"`
	// Layout means something to the format alone.
	Layout json.RawMessage `json:"layout,omitempty"`

	// resolved is Location with all symbolic links followed, if that differs.
	resolved string
	// bound says that Input.Bind was called, so that no other column than those Absent comes from a folder.
	bound bool
	// decompressed marks a copy that lacks the compression which its name states.
	decompressed bool
}

// Identity is the one name of a listed file, by whichever links it was reached.
func (f File) Identity() string { return cmp.Or(f.resolved, f.Location) }

// Holder is a file in a store, as it was when it was listed or written.
type Holder struct {
	Location string    `json:"location"`
	Size     int64     `json:"size"`
	ModTime  time.Time `json:"mod_time"`
	ETag     string    `json:"etag,omitempty"`
}

// Info returns what the store said of the holder.
func (h Holder) Info() storage.Info {
	return storage.Info{Size: h.Size, ModTime: h.ModTime, ETag: h.ETag}
}

// Info returns what the store said of the file, or of its Holder.
func (f File) Info() storage.Info { return f.stored().Info() }

// stored returns the file in a store that has this one's bytes.
func (f File) stored() Holder {
	if f.Holder != nil {
		return *f.Holder
	}
	return Holder{f.Location, f.Size, f.ModTime, f.ETag}
}

// Access says what it costs to start reading in the middle of a file.
type Access uint8

// The kinds of access.
const (
	// Random access costs about the bytes that are asked for.
	Random Access = iota
	// Paged access costs at least a page of each column.
	Paged
	// Sequential files can be read only from their start.
	Sequential
)

// Splittable reports whether the file may be cut into chunks at any byte.
func (f File) Splittable() bool { return f.Access != Sequential }

// Probeable reports whether a small chunk of the file is cheap to read.
func (f File) Probeable() bool { return f.Access == Random }

// Compressed reports whether the file is compressed as a whole.
func (f File) Compressed() bool { return f.Codec != "" }

// isNamed reports whether the name ends with a format's extension, or with that and a codec's.
func (f File) isNamed(extension string) bool {
	if c := codec.ForName(f.Location); c != nil {
		extension += c.Extension
	}
	return f.hasExtension(extension)
}

func (f File) hasExtension(extension string) bool {
	return strings.EqualFold(f.Location[max(0, len(f.Location)-len(extension)):], extension)
}
