// S3bench is what the benchmark needs around an S3 server:
//
//	s3bench delay ADDRESS URL DURATION   serve the server at URL, with each request held back
//	s3bench copy FROM TO                 copy a folder between any two stores
//
// Like the coordinator, it takes its endpoint and its keys from the environment.
package main

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"log"
	"net/http"
	"net/url"
	"os"
	"time"

	"github.com/carbonload/carbonload/internal/pipeline"
	"github.com/carbonload/carbonload/internal/storage"
	"github.com/carbonload/carbonload/internal/storage/stores"
	"github.com/carbonload/carbonload/loadtests/s3proxy"
)

func main() {
	log.SetFlags(0)
	if err := run(context.Background(), os.Args[1:]); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, args []string) error {
	switch {
	case len(args) == 4 && args[0] == "delay":
		return serveDelayed(args[1], args[2], args[3])
	case len(args) == 3 && args[0] == "copy":
		return copyFolder(ctx, stores.New(), args[1], args[2])
	}
	return errors.New("usage: s3bench delay ADDRESS URL DURATION | copy FROM TO")
}

func serveDelayed(address, server, duration string) error {
	target, urlErr := url.Parse(server)
	delay, err := time.ParseDuration(duration)
	if err := errors.Join(urlErr, err); err != nil {
		return err
	}
	proxy := s3proxy.New(target)
	proxy.Set(s3proxy.Delay(delay))
	return http.ListenAndServe(address, proxy)
}

func copyFolder(ctx context.Context, store storage.Store, from, to string) error {
	entries, err := store.List(ctx, from)
	if err != nil {
		return err
	}
	return pipeline.ForEach(len(entries), pipeline.StorageCalls, func(i int) error {
		from, to := storage.Join(from, entries[i].Name), storage.Join(to, entries[i].Name)
		if !entries[i].IsDir {
			return copyFile(ctx, store, from, to)
		}
		if err := copyFolder(ctx, store, from, to); !errors.Is(err, fs.ErrNotExist) { // SeaweedFS names an emptied folder for a while.
			return err
		}
		return nil
	})
}

func copyFile(ctx context.Context, store storage.Store, from, to string) error {
	original, err := store.Open(ctx, from)
	if err != nil {
		return err
	}
	defer original.Close()
	copied, err := store.Create(ctx, to, storage.CreateOptions{})
	if err != nil {
		return err
	}
	defer copied.Abort()
	if _, err := io.Copy(copied, io.NewSectionReader(original, 0, original.Info().Size)); err != nil {
		return err
	}
	return copied.Close()
}
