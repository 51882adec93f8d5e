package schema

import "strconv"

// ChangedFiles says what a load under SKIP_LOADED_FILES does with a file that has changed since it was loaded.
type ChangedFiles string

// The choices. The zero value acts as FailOnChanged.
const (
	// FailOnChanged stops the load.
	FailOnChanged ChangedFiles = "FAIL"
	// SkipChanged leaves the file out.
	SkipChanged ChangedFiles = "SKIP"
	// LoadChanged takes the file as a new one.
	LoadChanged ChangedFiles = "LOAD"
)

func (r *optionsReader) readChangedFiles(name string) {
	r.ChangedFiles = ChangedFiles(r.choice(name, string(FailOnChanged), string(SkipChanged), string(LoadChanged)))
	if !r.boolean("skip_loaded_files") {
		r.warn(name, "has no effect unless SKIP_LOADED_FILES is true")
	}
}

func (r *optionsReader) readMinRows(name string) {
	var err error
	if r.MinRows, err = strconv.ParseInt(r.trimmed(name), 10, 64); err != nil || r.MinRows < 0 {
		r.refuse(name, "a count of rows, such as 1")
	}
}
