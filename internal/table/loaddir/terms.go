package loaddir

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"strings"
	"time"

	"github.com/carbonload/carbonload/internal/storage"
)

// A resumable load outlives its coordinator. Coordinators hold it in turn, each for a term:
//
//	_carbonload/<load id>/terms/manifest.json   written by the holder of term 0
//	_carbonload/<load id>/terms/term-<n>        ends term n-1
//
// A term's file is put only if it is absent, by a successor or else by the holder, which so seals the load.
// Only a coordinator that has sealed a load may commit its blocks or delete them.
//
// Once the work folder is gone, any such put succeeds again. So the manifest is always
// deleted first, and a put counts only if the manifest is seen after it.
const (
	manifestName = "manifest.json"
	termPrefix   = "term-"
	// A term's file holds one of these, and a text that only its writer knows.
	takenMark, sealedMark = "taken ", "sealed "
)

// Errors of a coordinator that no longer holds a load.
var (
	ErrTermOver = errors.New("another coordinator holds the load")
	ErrLoadOver = errors.New("the load's work folder was removed")
)

// Manifest says what a resumable load does.
type Manifest struct {
	Label string `json:"label"`
	// Fingerprint is the same for two loads only if they make the same blocks.
	Fingerprint string `json:"fingerprint"`
	// SplitSize and Now are choices of the first coordinator, which its successors repeat.
	SplitSize int64     `json:"split_size"`
	Now       time.Time `json:"now,omitzero"`
}

// Term is one coordinator's hold on a resumable load.
type Term struct {
	Manifest
	LoadID string
	Number int

	tree  Tree
	token string
}

func (t Tree) inTerms(loadID, name string) string {
	return t.Locate(path.Join(WorkRoot, loadID, "terms", name))
}

// FirstTerm makes a load resumable.
func (t Tree) FirstTerm(ctx context.Context, loadID string, manifest Manifest) (*Term, error) {
	data, err := json.Marshal(manifest)
	if err == nil {
		err = t.Store.PutIfAbsent(ctx, t.inTerms(loadID, manifestName), data) // Other loads may read it at any moment.
	}
	if err != nil {
		return nil, err
	}
	return &Term{Manifest: manifest, LoadID: loadID, tree: t, token: rand.Text()}, nil
}

// LastTerm returns the term that a load is in, or nil if the load is sealed or was never resumable.
func (t Tree) LastTerm(ctx context.Context, loadID string) (*Term, error) {
	term := &Term{LoadID: loadID, tree: t, token: rand.Text()}
	data, err := storage.ReadFile(ctx, t.Store, t.inTerms(loadID, manifestName))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err == nil {
		_ = json.Unmarshal(data, &term.Manifest) // One that another release wrote otherwise has no fingerprint of ours.
	}
	for ; err == nil; term.Number++ {
		if data, err = storage.ReadFile(ctx, t.Store, term.end()); errors.Is(err, fs.ErrNotExist) {
			return term, nil
		}
		if err == nil && !strings.HasPrefix(string(data), takenMark) {
			return nil, nil
		}
	}
	return nil, err
}

// RemoveManifest must come before the removal of a work folder that may have one.
func (t Tree) RemoveManifest(ctx context.Context, loadID string) error {
	return t.Store.Remove(ctx, t.inTerms(loadID, manifestName))
}

// end is the location of the file that ends the term.
func (t *Term) end() string {
	return t.tree.inTerms(t.LoadID, fmt.Sprint(termPrefix, t.Number+1))
}

// TakeOver ends another coordinator's term, and returns the next. It may fail as Check does.
func (t *Term) TakeOver(ctx context.Context) (*Term, error) {
	if err := t.claim(ctx, takenMark); err != nil {
		return nil, err
	}
	next := *t
	next.Number++
	return &next, nil
}

// Seal makes this term the load's last. It may fail as Check does, and may be called again.
func (t *Term) Seal(ctx context.Context) error { return t.claim(ctx, sealedMark) }

func (t *Term) claim(ctx context.Context, mark string) error {
	err := t.tree.Store.PutIfAbsent(ctx, t.end(), []byte(mark+t.token))
	if errors.Is(err, fs.ErrExist) {
		// It may be our own, from a put whose answer was lost.
		var found []byte
		if found, err = storage.ReadFile(ctx, t.tree.Store, t.end()); errors.Is(err, fs.ErrNotExist) {
			return ErrLoadOver
		}
		if err == nil && string(found) != mark+t.token {
			return t.unlessOver(ctx, ErrTermOver)
		}
	}
	if err != nil {
		return err
	}
	return t.unlessOver(ctx, nil)
}

// Check fails with ErrTermOver or ErrLoadOver if a term that has not been sealed has ended.
func (t *Term) Check(ctx context.Context) error {
	switch _, err := t.tree.Store.Stat(ctx, t.end()); {
	case err == nil:
		return t.unlessOver(ctx, ErrTermOver)
	case errors.Is(err, fs.ErrNotExist):
		return t.unlessOver(ctx, nil)
	default:
		return err
	}
}

// unlessOver returns the verdict if the manifest is still there.
func (t *Term) unlessOver(ctx context.Context, verdict error) error {
	switch _, err := t.tree.Store.Stat(ctx, t.tree.inTerms(t.LoadID, manifestName)); {
	case err == nil:
		return verdict
	case errors.Is(err, fs.ErrNotExist):
		return ErrLoadOver
	default:
		return err
	}
}
