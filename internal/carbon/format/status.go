package format

// The files that describe a table, by their paths in its folder.
const (
	MetadataFolder = "Metadata"
	SchemaFile     = MetadataFolder + "/schema"
	// StatusFile is a JSON list of Load.
	StatusFile = MetadataFolder + "/tablestatus"
	// SegmentsFolder has a Segment, as JSON, for each load.
	SegmentsFolder = MetadataFolder + "/segments"
)

// The endings of the names of a segment's files.
const (
	DataExtension        = ".carbondata"
	IndexExtension       = ".carbonindex"
	MergedIndexExtension = ".carbonindexmerge"
	DeltaExtension       = ".deletedelta"
)

// Status is the state of a segment, of one of its folders, or of a block.
type Status string

// The statuses.
const (
	Success             Status = "Success"
	PartialSuccess      Status = "Partial Success"
	MarkedForUpdate     Status = "Marked for Update"
	MarkedForDelete     Status = "Marked for Delete"
	Compacted           Status = "Compacted"
	Failure             Status = "Failure"
	InsertInProgress    Status = "Insert In Progress"
	OverwriteInProgress Status = "Overwrite In Progress"
	Streaming           Status = "Streaming"
	StreamingFinish     Status = "Streaming Finish"
)

// Load is a segment's entry in the StatusFile. Its numbers are all text.
type Load struct {
	Time        string `json:"timestamp"`
	Status      Status `json:"loadStatus"`
	Name        string `json:"loadName"`
	DataSize    string `json:"dataSize"`
	IndexSize   string `json:"indexSize"`
	StartTime   string `json:"loadStartTime"`
	SegmentFile string `json:"segmentFile,omitempty"`
	// UpdatesFile names a JSON list of Update in the MetadataFolder. Only that of the first Load counts.
	UpdatesFile string `json:"updateStatusFileName,omitempty"`
	// FirstUpdate and LastUpdate are the times of the DELETEs and UPDATEs of its rows that were committed.
	FirstUpdate string `json:"updateDeltaStartTimestamp,omitempty"`
	LastUpdate  string `json:"updateDeltaEndTimestamp,omitempty"`
	// Path is set for a segment that ADD SEGMENT took from elsewhere, which may have another FileFormat.
	Path       string `json:"path,omitempty"`
	FileFormat string `json:"fileFormat,omitempty"`
}

// Segment says where a segment's files lie.
type Segment struct {
	// Locations has folders as its keys. A relative one starts with a slash all the same.
	Locations map[string]Location `json:"locationMap"`
}

// Location names a segment's index files in one folder.
type Location struct {
	Files []string `json:"files"`
	// Partitions has a name=value for each partition column.
	Partitions []string `json:"partitions"`
	Status     Status   `json:"status"`
	MergedFile string   `json:"mergeFileName,omitempty"`
	Relative   bool     `json:"isRelative"`
}

// Update says what DELETE and UPDATE have done to one block.
type Update struct {
	Segment string `json:"segmentName"`
	// Block starts the names of its delete deltas, and File is the name of its data file.
	Block  string `json:"blockName"`
	File   string `json:"actualBlockName"`
	Status Status `json:"segmentStatus"`
	// The stamps end the names of the deltas.
	FirstStamp string   `json:"deleteDeltaStartTimestamp"`
	LastStamp  string   `json:"deleteDeltaEndTimestamp"`
	Stamps     []string `json:"deltaFileStamps"`
}
