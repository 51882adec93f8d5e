// Package blockwriter writes rows as CarbonData's pages, blocklets and blocks, in Parquet files.
//
// # Layout
//
// A block is a file, a blocklet is a row group, and a page is one version 1 data
// page in every column, all over the same rows:
//
//	"PAR1"
//	for each blocklet, for each column:  [dictionary page]  data page  data page ...
//	for each blocklet, for each column:  column index
//	for each blocklet, for each column:  offset index
//	footer  footer length  "PAR1"
//
// A page has 32000 rows. It is shorter only at a Flush or EndBlock, or when it ends with the row that
// brings a STRING, BINARY or complex column to PageSize, counting payloads and 4 bytes a row.
//
// A page is encoded before it is placed. If it would take the blocklet past BlockletSize, or
// the finished file past BlockSize, it is taken back with its dictionary entries and encoded
// again as the start of a blocklet. If that does not fit in the file either, it starts the next
// block. The first page of a blocklet or block always goes in. Sizes are tracked as cheap upper
// bounds, and measured exactly once a bound passes its limit.
//
// Every field is optional except a map's key. ARRAY and MAP are three-level LIST and MAP
// groups. DECIMAL is INT32, INT64 or 16 fixed bytes, by precision. Every page has a CRC.
//
// # Statistics
//
// Bounds of byte arrays are cut to about 64 bytes. A zero is -0 as a minimum and +0 as a
// maximum. A column chunk that holds NaN, or a value too high to have a short upper bound,
// has a null count but no bounds and no column index, since readers disagree on what bounds
// would mean there.
//
// # Encodings
//
// Each column chunk but a BOOLEAN's starts with a dictionary, and gives it up for good at the
// first page where it does not pay. That is judged by projecting its growth over the pages that
// a blocklet is likely to hold. It also ends where it would pass DictionaryThreshold, or once
// it has outgrown its column's share of a fixed 64 MiB.
//
// Other pages take whichever encoding compresses a sample best:
//
//	integers, DATE, TIMESTAMP, DECIMAL up to 18 digits   PLAIN, DELTA_BINARY_PACKED
//	STRING, BINARY                                       PLAIN, DELTA_LENGTH_BYTE_ARRAY, DELTA_BYTE_ARRAY
//	BOOLEAN, DOUBLE, longer DECIMAL                      PLAIN
//
// Spark's vectorized reader takes all of these from version 3.4 on. Under schema.WriterV1,
// which is for older readers, such pages are always PLAIN.
//
// A column's page of over 8 MiB or 2^19 elements is never held whole: it goes through the
// dictionary, or as PLAIN through the compressor, a window at a time.
//
// # Stages
//
// The page is the unit of work. Many are in flight at once, and no column waits for another:
//
//	cut         on the caller's goroutine: rows into pages              pipeline.go, kept.go
//	transpose   for each page: rows into a vector for each leaf         page.go, transpose.go, shred.go
//	look up     for each page and leaf: values in a snapshot of the     column.go, internal/dict
//	            dictionary
//	decide      for each leaf, IN ORDER: number the values that were    decide.go, choose.go
//	            missing, choose the encoding
//	pack        for each page and leaf: statistics, encoding,           encoder.go, stream.go, store.go
//	            compression, CRC
//	place       IN ORDER: add up sizes, end blocklets and blocks        placer.go
//	output      IN ORDER, behind the rest: create, write, close         output.go
//
// Pages are encoded on the assumption that they fit in the open blocklet. Those behind the one that
// ends it are encoded again, so the placer looks ahead only as far as the blocklet is likely to go.
//
// The caller transposes a page itself if its rows come through Write, if they add up to PageSize, so that
// the page might end early, or if they are too large to keep. Transposing and encoding
// hold one of the process's GOMAXPROCS CPU tokens.
//
// # Memory
//
// The output depends on the rows, the ends of blocks and the Settings alone. So dictionaries have the
// fixed limit above, and one goroutine may always use about 32 MiB to encode, though ordinary
// tables need a few MiB for both. The rest follows Options.Memory. Three twelfths are for the page being
// filled, and up to five for encoded blocklets. What is left holds the dictionaries, the encoders and the pages
// in flight, so less memory means fewer of those, down to one of each and pages that spill to scratch files.
package blockwriter
