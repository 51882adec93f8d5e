package s3

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	sdk "github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/carbonload/carbonload/internal/failure"
	"github.com/carbonload/carbonload/internal/storage"
)

func byteRange(offset, end int64) *string { return new(fmt.Sprintf("bytes=%d-%d", offset, end-1)) }

// stream reads a range of one version of an object. If the connection breaks, it asks for the rest.
type stream struct {
	object
	ctx context.Context
	// info is that of the first reply, unless its ETag was given.
	info        storage.Info
	offset, end int64

	// body, if not nil, has the bytes from offset up to bodyEnd.
	body    io.ReadCloser
	bodyEnd int64
}

// ReadRange implements storage.Store.
func (s *Store) ReadRange(ctx context.Context, location string, offset, length int64) (io.ReadCloser, error) {
	o, err := s.at("read", location)
	if err != nil {
		return nil, err
	}
	return o.stream(ctx, "", offset, length)
}

// stream reads the version that has this ETag, or without one, whichever it finds first.
func (o object) stream(ctx context.Context, etag string, offset, length int64) (*stream, error) {
	if offset < 0 || length < 0 {
		return nil, failure.Internal.Errorf("read %q: there are no %d bytes at offset %d", o.location, length, offset)
	}
	s := &stream{object: o, ctx: ctx, info: storage.Info{ETag: etag}, offset: offset, end: offset + length}
	if length == 0 {
		return s, nil
	}
	return s, s.request()
}

func (s *stream) request() error {
	request := &sdk.GetObjectInput{Bucket: &s.bucket, Key: &s.key, Range: byteRange(s.offset, s.end)}
	if s.info.ETag != "" {
		request.IfMatch = new(`"` + s.info.ETag + `"`)
	}
	reply, err := s.client.GetObject(s.ctx, request)
	switch statusOf(err) {
	case http.StatusPreconditionFailed:
		return s.changed()
	case http.StatusRequestedRangeNotSatisfiable:
		return s.endsEarly()
	}
	if err != nil {
		return s.explain("read", err)
	}
	start, size := placeOf(reply)
	info := infoOf(&size, reply.LastModified, reply.ETag)
	switch {
	case s.info.ETag != "" && info.ETag != s.info.ETag: // The store has ignored If-Match.
		err = s.changed()
	case start != s.offset || reply.ContentLength == nil:
		err = failure.Environment.Errorf("read %q: the store did not send the range that was asked for; check any proxy in front of it", s.location)
	}
	if err != nil {
		_ = reply.Body.Close()
		return err
	}
	s.info, s.body, s.bodyEnd = info, reply.Body, min(start+*reply.ContentLength, s.end)
	return nil
}

// placeOf returns where a reply's bytes start, and the size of the whole object.
func placeOf(reply *sdk.GetObjectOutput) (start, size int64) {
	if reply.ContentRange == nil {
		return 0, aws.ToInt64(reply.ContentLength)
	}
	first, rest, _ := strings.Cut(strings.TrimPrefix(*reply.ContentRange, "bytes "), "-")
	_, total, _ := strings.Cut(rest, "/")
	start, startErr := strconv.ParseInt(first, 10, 64)
	size, sizeErr := strconv.ParseInt(total, 10, 64)
	if startErr != nil || sizeErr != nil {
		return -1, 0
	}
	return start, size
}

func (s *stream) changed() error { return storage.Explain("read", s.location, storage.ErrChanged) }

func (s *stream) endsEarly() error {
	return failure.Transient.Errorf("read %q: the file has no byte at offset %d: %w", s.location, s.offset, io.ErrUnexpectedEOF)
}

func (s *stream) Read(p []byte) (int, error) {
	for broken := 1; s.offset < s.end; broken++ {
		if s.body == nil {
			if s.offset >= s.info.Size {
				return 0, s.endsEarly()
			}
			if err := s.request(); err != nil {
				return 0, err
			}
		}
		n, err := s.body.Read(p[:min(int64(len(p)), s.bodyEnd-s.offset)])
		if s.offset += int64(n); err != nil || s.offset == s.bodyEnd {
			_ = s.Close()
		}
		switch {
		case n > 0 || len(p) == 0:
			return n, nil
		case s.ctx.Err() != nil:
			return 0, s.explain("read", s.ctx.Err())
		case broken == attempts:
			return 0, s.explain("read", errors.New("the store's reply broke off again and again"))
		case broken > 1:
			select {
			case <-time.After(backoff(broken)):
			case <-s.ctx.Done():
			}
		}
	}
	return 0, io.EOF
}

func (s *stream) Close() error {
	if s.body != nil {
		_ = s.body.Close() // What was read is whole.
		s.body = nil
	}
	return nil
}
