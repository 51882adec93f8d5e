package source

import (
	"bytes"
	"math/bits"
	"slices"
	"unicode/utf8"

	"github.com/carbonload/carbonload/internal/source/archive"
	"github.com/carbonload/carbonload/internal/source/codec"
)

const repack = "unpack it, or compress it as .gz, .bz2, .xz or .zst"

const (
	exportAgain = ", which is not read; export its rows as Parquet, CSV or JSON"
	orcAdvice   = "it is an ORC file" + exportAgain
	avroAdvice  = "it is an Avro file" + exportAgain
)

// foreignByName says what to do with a file whose extension is that of a format which is not read.
func foreignByName(file File) (advice string) {
	switch {
	case file.isNamed(".orc"):
		return orcAdvice
	case file.isNamed(".avro"):
		return avroAdvice
	case slices.ContainsFunc([]string{".carbondata", ".carbonindex", ".carbonindexmerge", ".deletedelta"}, file.hasExtension):
		return "it is a part of a CarbonData table, which alone says what is live; load the table with INSERT INTO ... SELECT * FROM carbondata.`its folder`"
	}
	return ""
}

// signatures holds the first bytes of files that are mistaken for text. None is plausible as text.
var signatures = []struct {
	starts []string
	advice string
}{
	{[]string{"PK\x03\x04"}, "it is a workbook (.xlsx or .ods) or a ZIP archive; save the sheet as CSV, or end the archive's name with .zip"},
	{[]string{"\xd0\xcf\x11\xe0"}, "it is an Excel workbook (.xls); save the sheet as CSV"},
	{[]string{"PAR1\x15"}, "it is a Parquet file; end its name with .parquet, or set FILEFORMAT='parquet'"},
	{[]string{"SEQ\x06", "RCF\x01\x00", "RCF\x01\x01"}, "it is a SequenceFile or an RCFile" + exportAgain},
	{[]string{"ARROW1\x00\x00"}, "it is an Arrow or Feather file" + exportAgain},
	{[]string{"7z\xbc\xaf", "\x89LZO\x00", "\x1f\x9d\x90", "Rar!\x1a\x07"}, "it is compressed with 7-Zip, lzop, compress or RAR; " + repack},
	{[]string{"\x82SNAPPY\x00", "LZ4Block\x15", "LZ4Block\x16", "LZ4Block\x25", "LZ4Block\x26"}, "it is in the stream format of snappy-java or lz4-java; " + repack},
}

// undecodedExtensions name compression that no codec reads, and that its first bytes may not show.
var undecodedExtensions = []string{".br", ".lz", ".lzma", ".lzo", ".lzo_deflate", ".sz", ".zz"}

// NotText says what a file is instead of text, and what to do, if its first bytes make that plain.
// They are those of its Stream, before any ENCODING is applied. Without this check, a load that
// needs no header and passes over bad records would store compressed bytes as rows.
func NotText(file File, head []byte) (advice string) {
	for _, signature := range signatures {
		if slices.ContainsFunc(signature.starts, func(start string) bool { return bytes.HasPrefix(head, []byte(start)) }) {
			return signature.advice
		}
	}
	switch found := codec.ForHead(head); {
	case bytes.HasPrefix(head, []byte("Obj\x01")) && (bytes.Contains(head, []byte("avro.")) || bytes.IndexByte(head, 0) >= 0):
		return avroAdvice // Hive's text, whose delimiter is that byte, may start so too
	case archive.IsTar(head):
		return "it is a tar archive; end its name with .tar, before the ending of its compression"
	case found != nil && file.Compressed():
		return "it is compressed twice, first with " + found.Name + "; unpack it once"
	case found != nil:
		return "it is compressed with " + found.Name + "; end its name with " + found.Extension
	case slices.ContainsFunc(undecodedExtensions, file.hasExtension) && (invalidBytes(head) > 0 || bytes.IndexByte(head, 0) >= 0):
		return "its name says that it is compressed, in a format that is not read; " + repack
	}
	return ""
}

// LooksBinary reports whether the head of a file that should be UTF-8 is far from it, as compressed bytes
// are. Text in another encoding has few kinds of control character, and text that has many is valid.
func LooksBinary(head []byte) bool {
	const manyControls = 16
	var controls uint32
	for _, c := range head {
		controls |= 1 << c // no bit from the space on
	}
	return bits.OnesCount32(controls) >= manyControls && invalidBytes(head) > len(head)/16
}

// invalidBytes counts those that are not UTF-8, less a character that the end cuts off.
func invalidBytes(head []byte) (count int) {
	for utf8.FullRune(head) {
		r, size := utf8.DecodeRune(head)
		if head = head[size:]; r == utf8.RuneError && size == 1 {
			count++
		}
	}
	return count
}
