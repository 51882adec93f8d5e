package delta

// Action is a line of a commit, or a row of a checkpoint. One field is set.
type Action struct {
	CommitInfo *commitInfo `json:"commitInfo,omitempty" parquet:"-"`
	Txn        *Txn        `json:"txn,omitempty" parquet:"txn"`
	Add        *Add        `json:"add,omitempty" parquet:"add"`
	Remove     *Remove     `json:"remove,omitempty" parquet:"remove"`
	Metadata   *Metadata   `json:"metaData,omitempty" parquet:"metaData"`
	Protocol   *Protocol   `json:"protocol,omitempty" parquet:"protocol"`
}

// body returns the field that is set, its name in the log, and where it keeps its unknown fields.
// They are nil for an action that is no part of a table's state.
func (a Action) body() (body any, name string, unknown *Unknown) {
	switch {
	case a.Add != nil:
		return a.Add, "add", &a.Add.Unknown
	case a.Remove != nil:
		return a.Remove, "remove", &a.Remove.Unknown
	case a.Txn != nil:
		return a.Txn, "txn", &a.Txn.Unknown
	case a.Metadata != nil:
		return a.Metadata, "metaData", &a.Metadata.Unknown
	case a.Protocol != nil:
		return a.Protocol, "protocol", &a.Protocol.Unknown
	default:
		return nil, "", nil
	}
}

// commitInfo is written and never read: checkpoints drop it, and other engines put anything in it.
type commitInfo struct {
	Timestamp  int64  `json:"timestamp"`
	Operation  string `json:"operation"`
	EngineInfo string `json:"engineInfo"`
	// TxnID makes the bytes of every commit unique, so that its writer can recognize it.
	TxnID string `json:"txnId"`
}

// UnmarshalJSON ignores its input.
func (*commitInfo) UnmarshalJSON([]byte) error { return nil }

// Txn is a number that an application keeps under an id. It is the only such record that outlives checkpoints.
type Txn struct {
	AppID       string  `json:"appId" parquet:"appId"`
	Version     int64   `json:"version" parquet:"version"`
	LastUpdated int64   `json:"lastUpdated,omitempty" parquet:"lastUpdated,optional"`
	Unknown     Unknown `json:"-" parquet:"-"`
}

// Add puts a file in the table, or restates one that is in it.
type Add struct {
	// Path is a URI; see EncodePath.
	Path             string             `json:"path" parquet:"path"`
	PartitionValues  map[string]*string `json:"partitionValues" parquet:"partitionValues"`
	Size             int64              `json:"size" parquet:"size"`
	ModificationTime int64              `json:"modificationTime" parquet:"modificationTime"`
	// DataChange is false if the commit only moves rows between files.
	DataChange bool              `json:"dataChange" parquet:"dataChange"`
	Stats      string            `json:"stats,omitempty" parquet:"stats,optional"`
	Tags       map[string]string `json:"tags,omitempty" parquet:"tags"`
	Unknown    Unknown           `json:"-" parquet:"-"`
}

// Removal returns the action that takes this file out of the table, at a time in milliseconds.
func (a *Add) Removal(now int64, dataChange bool) *Remove {
	return &Remove{
		Path: a.Path, DeletionTimestamp: now, DataChange: dataChange,
		ExtendedFileMetadata: true, PartitionValues: a.PartitionValues, Size: a.Size,
	}
}

// Remove takes a file out of the table.
type Remove struct {
	Path                 string             `json:"path" parquet:"path"`
	DeletionTimestamp    int64              `json:"deletionTimestamp" parquet:"deletionTimestamp"`
	DataChange           bool               `json:"dataChange" parquet:"dataChange"`
	ExtendedFileMetadata bool               `json:"extendedFileMetadata" parquet:"extendedFileMetadata"`
	PartitionValues      map[string]*string `json:"partitionValues" parquet:"partitionValues"`
	Size                 int64              `json:"size" parquet:"size"`
	// The protocol leaves a removed file's Stats and Tags out of checkpoints.
	Stats   string            `json:"stats,omitempty" parquet:"-"`
	Tags    map[string]string `json:"tags,omitempty" parquet:"-"`
	Unknown Unknown           `json:"-" parquet:"-"`
}

// Metadata describes a table. A later one replaces the whole of it.
type Metadata struct {
	ID               string            `json:"id" parquet:"id"`
	Name             string            `json:"name,omitempty" parquet:"name,optional"`
	Description      string            `json:"description,omitempty" parquet:"description,optional"`
	Format           Format            `json:"format" parquet:"format"`
	SchemaString     string            `json:"schemaString" parquet:"schemaString"`
	PartitionColumns []string          `json:"partitionColumns" parquet:"partitionColumns,list"`
	Configuration    map[string]string `json:"configuration" parquet:"configuration"`
	CreatedTime      int64             `json:"createdTime,omitempty" parquet:"createdTime,optional"`
	Unknown          Unknown           `json:"-" parquet:"-"`
}

// Format names the format of a table's files.
type Format struct {
	Provider string            `json:"provider" parquet:"provider"`
	Options  map[string]string `json:"options" parquet:"options"`
}

// Protocol says what a table's readers and writers must support.
type Protocol struct {
	MinReaderVersion int32 `json:"minReaderVersion" parquet:"minReaderVersion"`
	MinWriterVersion int32 `json:"minWriterVersion" parquet:"minWriterVersion"`
	// Only protocols for which this package writes no checkpoints have features.
	ReaderFeatures []string `json:"readerFeatures,omitempty" parquet:"-"`
	WriterFeatures []string `json:"writerFeatures,omitempty" parquet:"-"`
	Unknown        Unknown  `json:"-" parquet:"-"`
}
