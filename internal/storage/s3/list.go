package s3

import (
	"context"
	"io/fs"
	"net/url"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	sdk "github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"github.com/carbonload/carbonload/internal/failure"
	"github.com/carbonload/carbonload/internal/storage"
)

// hadoopMarker ends the name of the empty object by which old Hadoop clients mark a folder.
const hadoopMarker = "_$folder$"

// eachPage lists the keys that start with prefix. Each entry is named by its whole key, or with a delimiter by its whole prefix.
func (o object) eachPage(ctx context.Context, prefix string, delimiter *string, take func([]storage.Entry) error) error {
	// XML cannot hold every character of a key.
	request := &sdk.ListObjectsV2Input{Bucket: &o.bucket, Prefix: &prefix, Delimiter: delimiter, EncodingType: types.EncodingTypeUrl}
	for pages := sdk.NewListObjectsV2Paginator(o.client, request); pages.HasMorePages(); {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return o.explain("list", err)
		}
		entries := make([]storage.Entry, 0, len(page.Contents)+len(page.CommonPrefixes))
		for _, file := range page.Contents {
			info := infoOf(file.Size, file.LastModified, file.ETag)
			entries = append(entries, storage.Entry{Name: decodeKey(file.Key, page.EncodingType), Size: info.Size, ModTime: info.ModTime, ETag: info.ETag})
		}
		for _, folder := range page.CommonPrefixes {
			entries = append(entries, storage.Entry{Name: decodeKey(folder.Prefix, page.EncodingType), IsDir: true})
		}
		if err := take(entries); err != nil {
			return err
		}
	}
	return nil
}

func decodeKey(key *string, encoding types.EncodingType) string {
	if decoded, err := url.QueryUnescape(aws.ToString(key)); err == nil && encoding == types.EncodingTypeUrl {
		return decoded
	}
	return aws.ToString(key)
}

// list also reports whether it met any key at all, be it only a folder's marker.
func (o object) list(ctx context.Context, prefix string, deep bool) (entries []storage.Entry, found bool, err error) {
	delimiter := new("/")
	if deep {
		delimiter = nil
	}
	err = o.eachPage(ctx, o.prefix()+prefix, delimiter, func(page []storage.Entry) error {
		for _, entry := range page {
			key := entry.Name
			if found = true; !entry.IsDir && entry.Size == 0 && (strings.HasSuffix(key, "/") || strings.HasSuffix(key, hadoopMarker)) {
				continue
			}
			if entry.Name = strings.TrimPrefix(key, o.prefix()); entry.IsDir {
				entry.Name = strings.TrimSuffix(entry.Name, "/")
			}
			// Passing over it would lose its rows without a word.
			if !fs.ValidPath(entry.Name) || entry.Name == "." {
				return failure.Environment.Errorf("list %q: no path leads to the key %q, since it has an empty name, . or .. between its slashes; rename or delete it", o.location, key)
			}
			entries = append(entries, entry)
		}
		return nil
	})
	slices.SortStableFunc(entries, func(a, b storage.Entry) int { return strings.Compare(a.Name, b.Name) })
	return entries, found, err
}

// List implements storage.Store.
func (s *Store) List(ctx context.Context, location string) ([]storage.Entry, error) {
	o, err := s.at("list", location)
	if err != nil {
		return nil, err
	}
	entries, found, err := o.list(ctx, "", false)
	if err == nil && !found && o.key != "" {
		err = o.explain("list", fs.ErrNotExist)
	}
	if err != nil {
		return nil, err
	}
	return entries, nil
}

// ListPrefix implements storage.Objects.
func (s *Store) ListPrefix(ctx context.Context, folder, prefix string, deep bool) ([]storage.Entry, error) {
	o, err := s.at("list", folder)
	if err != nil {
		return nil, err
	}
	entries, _, err := o.list(ctx, prefix, deep)
	return entries, err
}

// Uploads implements storage.Objects.
func (s *Store) Uploads(ctx context.Context, folder string) (uploads []storage.Upload, err error) {
	o, err := s.at("list the uploads in", folder)
	if err != nil {
		return nil, err
	}
	for pages := sdk.NewListMultipartUploadsPaginator(o.client, &sdk.ListMultipartUploadsInput{Bucket: &o.bucket, Prefix: new(o.prefix())}); pages.HasMorePages(); {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, o.explain("list the uploads in", err)
		}
		for _, upload := range page.Uploads {
			uploads = append(uploads, storage.Upload{Location: o.withKey(aws.ToString(upload.Key)).location, ID: aws.ToString(upload.UploadId)})
		}
	}
	return uploads, nil
}
