package local

import "os"

// WithLink returns a Store that makes its hard links so.
func WithLink(link func(from, to string) error) *Store { return &Store{link: link, syncName: syncName} }

// WithFailingSync returns a Store that cannot sync a folder.
func WithFailingSync(err error) *Store {
	return &Store{link: os.Link, syncName: func(string) error { return err }}
}
