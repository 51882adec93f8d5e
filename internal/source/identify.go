package source

import (
	"bytes"
	"context"
	"errors"
	"io"
	"slices"

	"github.com/carbonload/carbonload/internal/source/archive"
	"github.com/carbonload/carbonload/internal/source/codec"
)

// packing is what must be undone before a Format can read a file.
type packing uint8

const (
	notPacked packing = iota
	tarArchive
	zipArchive
	// compressedWhole is a file that is read at random, such as Parquet or ZIP, inside a codec.
	compressedWhole
)

var (
	// shortTarExtensions each stand for .tar and a codec's ending.
	shortTarExtensions = []string{".tgz", ".tbz", ".tbz2", ".txz", ".tzst"}
	workbookExtensions = []string{".xlsx", ".xlsm", ".xlsb", ".ods"}
)

// identify sets a file's Format and Codec. Its name decides if it has a format's extension, and otherwise its first bytes do.
func (r *Reader) identify(ctx context.Context, in *Input, memory int64) (packing, error) {
	file := &in.File
	named := r.findDriver(func(d Driver) bool { return slices.ContainsFunc(d.Extensions, file.isNamed) })
	driver := named
	if r.spec.FileFormat != "" {
		driver = r.findDriver(func(d Driver) bool { return d.Name == r.spec.FileFormat })
	} else if advice := foreignByName(*file); advice != "" {
		return notPacked, FormatErrorf(0, "%s", advice)
	}
	if file.Codec = ""; !file.decompressed {
		file.Codec = codec.ForName(file.Location).Label()
	}
	packed := notPacked
	if named == nil || driver.RandomAccess && file.Compressed() {
		head, err := r.sniffCodec(ctx, in, memory)
		if err != nil {
			return notPacked, err
		}
		if packed = archiveOf(*file, head); packed == notPacked && in.isORC(head) {
			return notPacked, FormatErrorf(0, "%s", orcAdvice)
		}
		if driver == nil {
			driver = r.driverByMagic(head)
		}
	}
	if driver == nil {
		driver = &r.drivers[0]
	}
	if driver != &r.drivers[0] {
		file.Format = driver.Name
	}
	if file.Compressed() && (packed == zipArchive || packed == notPacked && driver.RandomAccess) {
		return compressedWhole, nil
	}
	return packed, nil
}

// sniffCodec corrects a file's Codec by its first bytes, and returns the first bytes of its Stream.
func (r *Reader) sniffCodec(ctx context.Context, in *Input, memory int64) ([]byte, error) {
	file := &in.File
	stored, err := readSome(in.Cursor(ctx))
	switch {
	case err != nil:
		return nil, err
	case r.driverByMagic(stored) != nil: // x.parquet.gz is often named for the compression inside it
		file.Codec = ""
	case file.Compressed(), file.decompressed, slices.ContainsFunc(undecodedExtensions, file.hasExtension):
	case file.Location == StandardInput, slices.ContainsFunc(shortTarExtensions, file.hasExtension), codec.IsGzip(stored):
		file.Codec = codec.ForHead(stored).Label()
	}
	if !file.Compressed() {
		return stored, nil
	}
	stream, err := in.Stream(ctx, sniffSize, memory)
	if err != nil {
		return nil, err
	}
	return readSome(stream)
}

const sniffSize = 4 << 10

func readSome(from io.Reader) ([]byte, error) {
	head := make([]byte, sniffSize)
	n, err := io.ReadFull(from, head)
	if err == io.EOF || err == io.ErrUnexpectedEOF {
		err = nil
	}
	return head[:n], err
}

// archiveOf goes by the name only where the bytes are not text, so that damage at the start is reported as such.
func archiveOf(file File, head []byte) packing {
	binary := bytes.IndexByte(head, 0) >= 0
	switch {
	case archive.IsTar(head):
		return tarArchive
	case archive.IsZip(head) && !slices.ContainsFunc(workbookExtensions, file.hasExtension), binary && file.isNamed(".zip"):
		return zipArchive
	case binary && (file.isNamed(".tar") || slices.ContainsFunc(shortTarExtensions, file.hasExtension)):
		return tarArchive
	}
	return notPacked
}

// isORC needs more than the format's first three letters, with which text may start too.
// An ORC file also has them before its last byte.
func (in *Input) isORC(head []byte) bool {
	const magic = "ORC"
	if !bytes.HasPrefix(head, []byte(magic)) {
		return false
	}
	tail := make([]byte, len(magic)+1)
	_, err := in.ReadAt(tail, max(0, in.File.Size-int64(len(tail))))
	marked := (err == nil || errors.Is(err, io.EOF)) && bytes.HasPrefix(tail, []byte(magic)) && tail[len(magic)] != '\n'
	return marked && in.File.Size > int64(len(tail)) || bytes.IndexByte(head, 0) >= 0
}

func (r *Reader) driverByMagic(head []byte) *Driver {
	return r.findDriver(func(d Driver) bool { return d.Magic != "" && bytes.HasPrefix(head, []byte(d.Magic)) })
}

func (r *Reader) findDriver(fits func(Driver) bool) *Driver {
	if place := slices.IndexFunc(r.drivers, fits); place >= 0 {
		return &r.drivers[place]
	}
	return nil
}
