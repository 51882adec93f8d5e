// Package loaddir names, finds and removes the folders that loads write in a table:
//
//	_carbonload/<load id>/           the work folder: plans, runs, the heartbeat, and what a rerun needs
//	[col=value/...]load-<load id>/   a block folder
//
// Each name is built here beside the code that recognizes it, since a file that is not recognized is never cleaned.
package loaddir

import (
	"crypto/rand"
	"fmt"
	"hash/crc32"
	"path"
	"regexp"
	"strings"
)

const (
	// WorkRoot holds the work folders, in a table's folder.
	WorkRoot          = "_carbonload"
	blockFolderPrefix = "load-"
	// idRandom is the number of characters that give a load's id 80 random bits.
	idRandom = 16
)

// NewID returns an id for a load: unique, and safe in paths and NATS subjects.
func NewID() string { return withCheckDigits(strings.ToLower(rand.Text()[:idRandom])) }

// withCheckDigits ends an id with a checksum, so that no folder which a person named passes for a load's.
func withCheckDigits(random string) string {
	return fmt.Sprintf("%s%04x", random, crc32.ChecksumIEEE([]byte(random))&0xffff)
}

// IsID reports whether NewID could have made this id.
func IsID(id string) bool { return len(id) > idRandom && id == withCheckDigits(id[:idRandom]) }

// BlockPath returns a block's path within its table. The partition is a folder from
// table.PartitionOf, or empty. The attempt is made of digits and lower-case ASCII letters.
func BlockPath(partition, loadID string, rangeIndex, index int, attempt string) string {
	return path.Join(partition, blockFolderPrefix+loadID, fmt.Sprintf("part-%05d-%05d-%s.parquet", rangeIndex, index, attempt))
}

var blockName = regexp.MustCompile(`^part-\d{5,}-\d{5,}-[0-9a-z]+\.parquet$`)

// LoadOf returns the load whose block folder holds a file, if any does.
func LoadOf(file string) (id string, ok bool) { return loadOfFolder(path.Base(path.Dir(file))) }

func loadOfFolder(name string) (id string, ok bool) {
	id, ok = strings.CutPrefix(name, blockFolderPrefix)
	return id, ok && IsID(id)
}
