package task

import (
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
