package task

import "encoding/json"

// Version changes whenever a worker could misread an older or newer coordinator.
const Version = 3

// Envelope is the part of a task that is the same in every version, so that any worker can refuse it.
type Envelope struct {
	Version int    `json:"version"`
	Load    string `json:"load"`
	// ID is unique within the load.
	ID int `json:"id"`
}

// Task is one unit of work, as the queue carries it. It may be attempted several times, even at once.
type Task struct {
	Envelope
	// Plan is the location of the Plan.
	Plan string `json:"plan"`
	Kind Kind   `json:"kind"`
	// Work is the JSON of the kind's own struct.
	Work json.RawMessage `json:"work"`
}

// Kind names what a task does, in messages, logs and metrics.
type Kind string

// Work is the struct of one kind of task, whose result is an R.
type Work[R any] interface {
	Kind() Kind
	// yields is never called. It lets the compiler match each kind with its result.
	yields(R)
}
