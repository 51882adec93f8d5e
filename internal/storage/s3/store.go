// Package s3 is the store for s3:// and s3a:// locations: Amazon S3, and whatever speaks its protocol.
//
// A location's path is a key. A folder is a prefix that ends in a slash, so it is there for as long as it holds something.
package s3

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"net/url"
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	sdk "github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/carbonload/carbonload/internal/failure"
	"github.com/carbonload/carbonload/internal/storage"
)

// Store implements storage.Store and storage.Objects.
type Store struct {
	client func() (*sdk.Client, error)
	// proofs holds a *proof for each bucket that PutIfAbsent has been called for.
	proofs sync.Map
}

// New returns a Store. It reads the AWS configuration at its first request.
func New(options Options) *Store { return &Store{client: sync.OnceValues(options.newClient)} }

// object is a location, ready for requests.
type object struct {
	client                *sdk.Client
	location, bucket, key string
}

func (s *Store) at(action, location string) (object, error) {
	client, err := s.client()
	parts := storage.ParseURL(location)
	return object{client, location, parts.Authority, parts.Path[1:]}, storage.Explain(action, location, err)
}

// prefix is how the keys in this folder start.
func (o object) prefix() string {
	if o.key == "" {
		return ""
	}
	return o.key + "/"
}

// withKey returns another object of the same bucket.
func (o object) withKey(key string) object {
	return object{o.client, "s3://" + o.bucket + "/" + key, o.bucket, key}
}

// bucketName takes the old names with capitals and underscores too.
var bucketName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]{0,254}$`)

// Abs implements storage.Store. It spells s3a:// as s3://.
func (*Store) Abs(written string) (string, error) {
	parts := storage.ParseURL(written)
	switch {
	case strings.ContainsAny(parts.Authority, "@:"):
		return "", failure.Usage.Errorf("an %s:// URL names only a bucket and a key; put credentials in AWS_ACCESS_KEY_ID and "+
			"AWS_SECRET_ACCESS_KEY, and a server's address in AWS_ENDPOINT_URL", parts.Scheme)
	case !bucketName.MatchString(parts.Authority):
		return "", failure.Usage.Errorf("an %s:// URL must start with the name of one bucket, as in s3://bucket/key", parts.Scheme)
	}
	parts.Scheme = "s3"
	return parts.String(), nil
}

// Capabilities implements storage.Store.
func (*Store) Capabilities(string) storage.Capabilities {
	return storage.Capabilities{Remote: true, Objects: true}
}

// Resolve implements storage.Store.
func (*Store) Resolve(_ context.Context, location string) (string, error) {
	return storage.Join(location), nil
}

// infoOf keeps whole seconds, since a listing may have more than any other reply.
func infoOf(size *int64, modified *time.Time, etag *string) storage.Info {
	return storage.Info{Size: aws.ToInt64(size), ModTime: aws.ToTime(modified).Truncate(time.Second).UTC(), ETag: strings.Trim(aws.ToString(etag), `"`)}
}

// Stat implements storage.Store.
func (s *Store) Stat(ctx context.Context, location string) (storage.Info, error) {
	o, err := s.at("look at", location)
	if err != nil {
		return storage.Info{}, err
	}
	info, err := o.head(ctx)
	// Some tools mark a folder with an empty object of its name. A policy may allow the keys in a folder, but not that name.
	if err == nil && info.Size > 0 || err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, fs.ErrPermission) {
		return info, err
	}
	page, listErr := o.client.ListObjectsV2(ctx, &sdk.ListObjectsV2Input{Bucket: &o.bucket, Prefix: new(o.prefix()), MaxKeys: new(int32(1)), EncodingType: "url"})
	switch {
	case listErr == nil && (len(page.Contents) > 0 || o.key == ""):
		return storage.Info{IsDir: true}, nil
	case listErr != nil && errors.Is(err, fs.ErrNotExist):
		return info, o.explain("look at", listErr)
	}
	return info, err
}

// head describes a file.
func (o object) head(ctx context.Context) (storage.Info, error) {
	if o.key == "" {
		return storage.Info{}, o.explain("look at", fs.ErrNotExist)
	}
	reply, err := o.client.HeadObject(ctx, &sdk.HeadObjectInput{Bucket: &o.bucket, Key: &o.key})
	if err == nil {
		return infoOf(reply.ContentLength, reply.LastModified, reply.ETag), nil
	}
	if status := statusOf(err); status > 0 && status < 500 && !isMissing(err) { // A reply to HEAD has no body to say why.
		if reply, reason := o.client.GetObject(ctx, &sdk.GetObjectInput{Bucket: &o.bucket, Key: &o.key, Range: byteRange(0, 1)}); reason != nil {
			err = reason
		} else {
			_ = reply.Body.Close()
		}
	}
	return storage.Info{}, o.explain("look at", err)
}

// largestCopy is the most that the store copies in one request.
const largestCopy = 5 << 30

// Rename implements storage.Store. The file has both names for a moment, or for good if the process is killed.
func (s *Store) Rename(ctx context.Context, from, to string) error {
	source, err := s.at("move", from)
	if err != nil {
		return err
	}
	info, err := source.head(ctx)
	if err != nil || storage.Join(from) == storage.Join(to) {
		return err
	}
	target := source.withKey(storage.ParseURL(to).Path[1:])
	if info.Size > largestCopy {
		err = source.copyThrough(ctx, info, target)
	} else {
		escaped := strings.NewReplacer("+", "%20", "%2F", "/").Replace(url.QueryEscape(source.bucket + "/" + source.key))
		_, err = source.client.CopyObject(ctx, &sdk.CopyObjectInput{Bucket: &target.bucket, Key: &target.key, CopySource: &escaped})
		err = source.explain("move", err)
	}
	if err != nil {
		return err
	}
	return source.remove(ctx)
}

// copyThrough copies a file by way of this process.
func (o object) copyThrough(ctx context.Context, info storage.Info, target object) error {
	content, err := o.stream(ctx, info.ETag, 0, info.Size)
	if err != nil {
		return err
	}
	defer content.Close()
	copied := newWriter(ctx, creation{object: target, replaces: true}, 0)
	defer copied.Abort()
	if _, err := io.Copy(copied, content); err != nil {
		return err
	}
	return copied.Close()
}
