package source

import (
	"encoding/hex"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/carbonload/carbonload/internal/value"
	"github.com/carbonload/carbonload/pkg/row"
	"github.com/carbonload/carbonload/pkg/schema"
)

// nullFolder is how Hive and Spark spell NULL in a folder's name.
const nullFolder = "__HIVE_DEFAULT_PARTITION__"

// FolderValue returns the packed value that the nearest name=value folder of the file's path gives
// a column, or nil if there is none. It counts only where the file lacks the column, and so does its error.
func (in *Input) FolderValue(column Column) ([]byte, error) {
	text, found := in.folderText(column)
	switch isText := column.Type.Kind == schema.String || column.Type.Kind == schema.Binary; {
	case !found:
		return nil, nil
	case text == nullFolder, text == "" && (column.EmptyIsNull || !isText), slices.Contains(in.spec.CSV.NullIf, text):
		return row.AppendNull(nil), nil
	case column.Type.Kind == schema.String && !utf8.ValidString(text):
		return nil, FormatErrorf(0, "column %s comes from the name of a folder, but %q is not valid UTF-8; rename the folder, or make the column BINARY", column.Name, text)
	case !isText && !column.Type.Kind.Complex():
		scalar := value.NewScalar(column.Type)
		for _, notation := range in.folderTimes {
			if packed, problem := notation.Append(nil, &scalar, []byte(text)); problem == value.Fine {
				return packed, nil
			}
		}
	}
	packed, err := value.Parse(nil, column.Type, text)
	if err != nil {
		return nil, FormatErrorf(0, "column %s comes from the name of a folder, but %v; rename the folder, give the column another type or, if it means NULL, add it to NULL_IF", column.Name, err)
	}
	return packed, nil
}

// folderTimes returns the ways to read a value in a folder's name. ISO 8601 comes first and LOCALE has no say,
// since Hive and Spark name folders alike whatever the files hold.
func (s *Spec) folderTimes() (notations []*value.Notation, err error) {
	for _, options := range []value.Options{
		{TimeZone: s.TimeZone},
		{TimeZone: s.TimeZone, Cast: s.CSV.Cast, DateFormat: s.CSV.DateFormat, TimestampFormat: s.CSV.TimestampFormat},
	} {
		notation, err := value.NewNotation(options)
		if err != nil {
			return nil, err
		}
		notations = append(notations, notation)
	}
	return notations, nil
}

func (in *Input) hasFolder(column Column) bool {
	_, found := in.folderText(column)
	return found
}

func (in *Input) folderText(column Column) (text string, found bool) {
	if len(in.folders) == 0 {
		return "", false
	}
	folder, found := in.folders[PlainName(column.Name)]
	_, text, _ = strings.Cut(folder, "=")
	return unescapeFolder(text), found
}

// ValueFolders returns the names of the name=value folders that an inspected file's rows may take values from.
// Its bad records must lie in the same to load again.
func (r *Reader) ValueFolders(file File) (names []string) {
	folders := valueFolders(file)
	for place, column := range r.spec.Columns {
		folder, found := folders[PlainName(column.Name)]
		_, fixed := r.spec.Constants[column.Name]
		if found && !fixed && (!file.bound || slices.Contains(file.Absent, place)) {
			names = append(names, folder)
		}
	}
	return names
}

// valueFolders returns the nearest name=value folder of a file's path for each PlainName.
func valueFolders(file File) map[string]string {
	if !strings.Contains(file.Location, "=") {
		return nil
	}
	folders := map[string]string{}
	segments := strings.Split(filepath.ToSlash(file.Location), "/")
	for _, folder := range segments[:len(segments)-1] {
		isArchive := file.Holder != nil && strings.HasSuffix(folder, memberMark)
		if name, _, found := strings.Cut(folder, "="); found && !isArchive {
			name = unescapeFolder(name)
			folders[PlainName(name)], folders[LegalName(name)] = folder, folder
		}
	}
	return folders
}

// unescapeFolder decodes each %XX. As in Hive, any other % is itself, which package url would refuse.
func unescapeFolder(text string) string {
	var decoded []byte
	for i := 0; i < len(text); i++ {
		c := text[i]
		if c == '%' && i+2 < len(text) {
			if code, err := hex.DecodeString(text[i+1 : i+3]); err == nil {
				c, i = code[0], i+2
			}
		}
		decoded = append(decoded, c)
	}
	return string(decoded)
}
