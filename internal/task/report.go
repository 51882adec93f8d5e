package task

import (
	"cmp"
	"context"
	"encoding/json"

	"github.com/carbonload/carbonload/internal/failure"
	"github.com/carbonload/carbonload/internal/storage"
)

// Report is a worker's word on one attempt at a task. The coordinator answers
// whether it wants the attempt to go on, or takes its result.
//
// Task, Attempt, Worker and Failure are the same in every version, so that any coordinator can read a refusal.
type Report struct {
	Task int `json:"task"`
	// Attempt is unique, and part of the name of every file that the attempt makes.
	Attempt string `json:"attempt"`
	Worker  string `json:"worker"`
	// Done counts the bytes read so far, or in a Write task the rows.
	Done int64 `json:"done,omitempty"`
	// Free is as in Status.
	Free int `json:"free,omitempty"`
	// Finished is for a resumable load. Unless the answer is sure not to be Yes, these blocks are the load's to delete.
	Finished []FinishedBlock `json:"finished,omitempty"`

	// The last report has one of these.
	Result  *Result  `json:"result,omitempty"`
	Failure *Failure `json:"failure,omitempty"`
}

// Final reports whether the attempt has ended.
func (r *Report) Final() bool { return r.Result != nil || r.Failure != nil }

// Failure is why an attempt has no result.
type Failure struct {
	Class   failure.Class `json:"class"`
	Message string        `json:"message"`
	Code    string        `json:"code,omitempty"`
}

// NewFailure returns nil if err is nil.
func NewFailure(err error) *Failure {
	if err == nil {
		return nil
	}
	code := failure.CodeOf(err)
	return &Failure{Class: code.Class, Code: code.Name, Message: err.Error()}
}

// Err returns the failure as an error of its class and code.
func (f *Failure) Err() error {
	return failure.Code{Name: cmp.Or(f.Code, string(f.Class)), Class: f.Class}.Errorf("%s", f.Message)
}

// Answer is a coordinator's reply to a Report. In every version, anything but Yes ends the attempt.
type Answer string

// The answers.
const (
	// Yes lets the attempt go on, or takes its result.
	Yes Answer = "yes"
	No  Answer = "no"
	// SetAside is a No that holds for every task of the load.
	SetAside Answer = "aside"
)

// Status is a worker's answer to a poll. Worker and Version are the same in every version from 2 on.
type Status struct {
	Worker string `json:"worker"`
	// Version is that of the tasks that it can run.
	Version int `json:"version"`
	// Free counts the tasks that it could start now.
	Free int `json:"free,omitempty"`
	// Idle says that its last request for a task brought none.
	Idle bool `json:"idle,omitempty"`
	// Failure is why that request failed, if it did.
	Failure *Failure `json:"failure,omitempty"`
}

// Decode reads a task. With an error it still fills in the Envelope, if it can.
func Decode(data []byte) (t Task, err error) {
	if err = json.Unmarshal(data, &t.Envelope); err == nil {
		if t.Version != Version {
			return t, VersionError(t.Version, Version)
		}
		err = json.Unmarshal(data, &t)
	}
	if err != nil {
		return t, failure.Environment.Errorf("the task cannot be read: %w", err)
	}
	return t, nil
}

// VersionError is why a worker cannot run a task of another version.
func VersionError(task, worker int) error {
	return failure.Environment.Errorf(
		"the task has version %d, and this worker knows only version %d; run the same release of the coordinator and the workers", task, worker)
}

const (
	// MaxMessage is the most bytes that the transport must carry at once.
	MaxMessage = 256 << 10
	// maxInlineResult leaves ample room for the rest of a report.
	maxInlineResult = MaxMessage / 2
)

// Result is the JSON of what an attempt made, or the location of a file that holds it.
type Result struct {
	Inline json.RawMessage `json:"inline,omitempty"`
	File   string          `json:"file,omitempty"`
	// Traffic is what the attempt asked of stores of objects.
	Traffic storage.Traffic `json:"traffic,omitempty"`
}

// NewResult encodes a value. One that is too large for a message goes to a new file at overflow.
func NewResult(ctx context.Context, store storage.Store, value any, overflow string) (*Result, error) {
	data, err := json.Marshal(value)
	if err != nil || len(data) <= maxInlineResult {
		return &Result{Inline: data}, err
	}
	return &Result{File: overflow}, storage.WriteFile(ctx, store, overflow, data)
}

// JSON returns the encoded value. It waits on the store only if File is set.
func (r *Result) JSON(ctx context.Context, store storage.Store) ([]byte, error) {
	if r.File == "" {
		return r.Inline, nil
	}
	return storage.ReadFile(ctx, store, r.File)
}
