package archive

import (
	"archive/tar"
	"bufio"
	"bytes"
	"errors"
	"io"
	"strings"
)

// TarBlock is the size of a member's header, and so how much IsTar needs.
const TarBlock = 512

// IsTar reports whether these first bytes are a member's header, with the right checksum.
func IsTar(head []byte) bool {
	if len(head) < TarBlock || bytes.IndexByte(head[:TarBlock], 0) < 0 {
		return false
	}
	_, err := tar.NewReader(&tarSource{buffered: bufio.NewReaderSize(bytes.NewReader(head[:TarBlock]), TarBlock)}).Next()
	return head[0] != 0 && !errors.Is(err, tar.ErrHeader)
}

// WalkTar visits the members in order, and reads the source once, to its end. If the source is an
// io.Seeker, it passes over what the visitor does not read. Archives that were joined are all read.
func WalkTar(source io.Reader, visit func(Member) error) error {
	s := &tarSource{buffered: bufio.NewReaderSize(source, 64<<10), source: source}
	for {
		if err := s.walkOne(visit); err != nil {
			return err
		}
		if more, err := s.skipPadding(); !more {
			return err
		}
	}
}

// tarSource knows its offset. It has no io.EOF, since package tar would take one between
// two members for the archive's end, and so miss a cut.
type tarSource struct {
	buffered *bufio.Reader
	source   io.Reader
	offset   int64
}

func (s *tarSource) walkOne(visit func(Member) error) error {
	members := tar.NewReader(s)
	open := func() (io.Reader, error) { return members, nil }
	for {
		header, err := members.Next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		member := Member{Name: cleanName(header.Name), Size: header.Size, Offset: s.offset, Open: open}
		switch header.Typeflag {
		case tar.TypeDir, tar.TypeXGlobalHeader, 'D', 'V': // the last two are GNU's folder listing and volume label
			continue
		case 'M':
			return &Refusal{"it is a later volume of a tar archive; unpack all the volumes"}
		case tar.TypeReg, tar.TypeCont, tar.TypeGNUSparse:
			if isSparse(header) {
				member.Offset = -1
			}
		case tar.TypeLink:
			member.Kind, member.Target = HardLink, cleanName(header.Linkname)
		default:
			member.Kind = Special
		}
		if err := visit(member); err != nil {
			return err
		}
	}
}

func isSparse(header *tar.Header) bool {
	for key := range header.PAXRecords {
		if strings.HasPrefix(key, "GNU.sparse.") {
			return true
		}
	}
	return header.Typeflag == tar.TypeGNUSparse
}

// skipPadding passes over the zeros after an archive, and reports whether anything follows them.
func (s *tarSource) skipPadding() (more bool, err error) {
	for {
		c, err := s.buffered.ReadByte()
		switch {
		case errors.Is(err, io.EOF):
			return false, nil
		case err != nil:
			return false, err
		case c != 0:
			return true, s.buffered.UnreadByte()
		}
		s.offset++
	}
}

func (s *tarSource) Read(p []byte) (int, error) {
	n, err := s.buffered.Read(p)
	if s.offset += int64(n); errors.Is(err, io.EOF) {
		err = io.ErrUnexpectedEOF
	}
	return n, err
}

// Seek serves package tar, which only moves forward from where it is, and reads on if told that it has not moved.
func (s *tarSource) Seek(forward int64, _ int) (int64, error) {
	seeker, canSeek := s.source.(io.Seeker)
	if !canSeek || forward <= int64(s.buffered.Buffered()) {
		return s.offset, nil
	}
	s.offset += forward
	s.buffered.Reset(s.source)
	return seeker.Seek(s.offset, io.SeekStart)
}
