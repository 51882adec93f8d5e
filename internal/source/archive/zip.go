package archive

import (
	"archive/zip"
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strings"

	"github.com/klauspost/compress/flate"
)

const zipMagic, endMagic, zip64LocatorMagic = "PK\x03\x04", "PK\x05\x06", "PK\x06\x07"

// ErrWorkbook refuses a ZIP archive that is an office document.
var ErrWorkbook = &Refusal{"it is a workbook (.xlsx or .ods); save the sheet as CSV"}

// IsZip reports whether these first bytes are those of a ZIP archive, be it empty.
func IsZip(head []byte) bool {
	return bytes.HasPrefix(head, []byte(zipMagic)) || bytes.HasPrefix(head, []byte(endMagic))
}

// WalkZip visits the members in the order of the archive's directory.
// Their checksums are checked as they are read, so none states an Offset.
func WalkZip(source io.ReaderAt, size int64, visit func(Member) error) error {
	members, err := zip.NewReader(source, size)
	if errors.Is(err, zip.ErrFormat) || errors.Is(err, io.EOF) {
		return io.ErrUnexpectedEOF // the directory comes last
	} else if err != nil {
		return err
	}
	if slices.ContainsFunc(members.File, marksWorkbook) {
		return ErrWorkbook
	}
	if err := checkWhole(source, size); err != nil {
		return err
	}
	buffered := bufio.NewReaderSize(nil, 128<<10)
	inflater := flate.NewReader(buffered)
	members.RegisterDecompressor(zip.Deflate, func(stored io.Reader) io.ReadCloser {
		buffered.Reset(stored)
		_ = inflater.(flate.Resetter).Reset(buffered, nil) // which cannot fail
		return inflater
	})
	for _, file := range members.File {
		name := strings.ReplaceAll(file.Name, `\`, "/") // as PowerShell once wrote them
		member := Member{Name: cleanName(name), Size: int64(file.UncompressedSize64), Offset: -1}
		member.Open = func() (io.Reader, error) { return openZipMember(file) }
		if file.Mode().IsDir() || strings.HasSuffix(name, "/") {
			continue
		}
		if file.Mode()&specialModes != 0 {
			member.Kind = Special
		}
		if err := visit(member); err != nil {
			return err
		}
	}
	return nil
}

// specialModes leaves out pipes: zip records as one the standard input that it has compressed.
const specialModes = fs.ModeSymlink | fs.ModeDevice | fs.ModeSocket

func marksWorkbook(file *zip.File) bool {
	return file.Name == "[Content_Types].xml" || file.Name == "xl/workbook.xml" || file.Name == "META-INF/manifest.xml"
}

// checkWhole sees that the directory is that of the whole file. If two archives were joined, or one was cut
// after another that it holds, package zip reads only one part, whose directory is not where it says.
func checkWhole(source io.ReaderAt, size int64) error {
	const endSize, longestComment, locatorSize = 22, 1<<16 - 1, 20
	first, tail := make([]byte, len(zipMagic)), make([]byte, min(size, locatorSize+endSize+longestComment))
	start := size - int64(len(tail))
	if _, err := source.ReadAt(first, 0); err != nil || !IsZip(first) { // a self-extracting archive starts with its program
		return err
	}
	if _, err := source.ReadAt(tail, start); err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	at := bytes.LastIndex(tail[:len(tail)-endSize+len(endMagic)], []byte(endMagic))
	if at < 0 || at >= locatorSize && bytes.HasPrefix(tail[at-locatorSize:], []byte(zip64LocatorMagic)) {
		return nil // in zip64, package zip makes no such allowance
	}
	length, offset := binary.LittleEndian.Uint32(tail[at+12:]), binary.LittleEndian.Uint32(tail[at+16:])
	if int64(offset)+int64(length) != start+int64(at) {
		return errors.New("zip: the directory lists only a part of the file")
	}
	return nil
}

func openZipMember(file *zip.File) (io.Reader, error) {
	const encrypted = 1
	switch {
	case file.Flags&encrypted != 0:
		return nil, &Refusal{"the member is encrypted; unpack the archive with its password"}
	case file.Method != zip.Store && file.Method != zip.Deflate:
		return nil, &Refusal{fmt.Sprintf("the member is compressed by ZIP's method %d, and only stored and deflated members are read; unpack the archive", file.Method)}
	}
	return file.Open()
}
