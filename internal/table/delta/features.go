package delta

import (
	"fmt"
	"slices"
)

const (
	// featuresReaderVersion is the protocol that lists what it asks of readers.
	featuresReaderVersion = 3
	columnMappingKey      = "delta.columnMapping.mode"
)

// harmlessFeatures ask nothing of a reader until they are used, which CheckReadable or the schema then shows.
var harmlessFeatures = []string{"columnMapping", "deletionVectors", "timestampNtz", "vacuumProtocolCheck", "variantType", "variantType-preview"}

// CheckReadable refuses a table whose rows this package cannot tell, whatever the table asks of writers.
func (s *State) CheckReadable() error {
	lacks := func(feature string) error {
		return fmt.Errorf("the table uses the Delta reader feature %.100s, which carbonload lacks; "+
			"have the engine that wrote it export the rows as Parquet", feature)
	}
	if version := s.Protocol.MinReaderVersion; version > featuresReaderVersion {
		return fmt.Errorf("the table needs Delta protocol reader version %d; carbonload reads up to %d", version, featuresReaderVersion)
	}
	for _, feature := range s.Protocol.ReaderFeatures {
		if !slices.Contains(harmlessFeatures, feature) {
			return lacks(feature)
		}
	}
	if mode := s.Metadata.Configuration[columnMappingKey]; mode != "" && mode != "none" {
		return lacks("columnMapping")
	}
	if s.sawDeletionVector {
		return lacks("deletionVectors")
	}
	return s.badPath
}
