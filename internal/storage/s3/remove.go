package s3

import (
	"context"
	"maps"
	"net/http"
	"slices"
	"strings"
	"unicode"

	"github.com/aws/aws-sdk-go-v2/aws"
	sdk "github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"github.com/carbonload/carbonload/internal/pipeline"
	"github.com/carbonload/carbonload/internal/storage"
)

// batchSize is the most keys that one request deletes.
const batchSize = 1000

// Remove implements storage.Store.
func (s *Store) Remove(ctx context.Context, location string) error {
	o, err := s.at("remove", location)
	if err != nil || o.key == "" {
		return err
	}
	return o.remove(ctx)
}

func (o object) remove(ctx context.Context) error {
	_, err := o.client.DeleteObject(ctx, &sdk.DeleteObjectInput{Bucket: &o.bucket, Key: &o.key})
	if isMissing(err) {
		return nil
	}
	return o.explain("remove", err)
}

// RemoveAll implements storage.Store.
func (s *Store) RemoveAll(ctx context.Context, location string) error {
	o, err := s.at("remove", location)
	if err != nil {
		return err
	}
	// A store that keeps real folders, as SeaweedFS does, lists them until they too are deleted.
	keys := map[string]bool{o.key: true}
	err = o.eachPage(ctx, o.prefix(), nil, func(page []storage.Entry) error {
		for _, entry := range page {
			for key := entry.Name; len(key) > len(o.key) && !keys[key]; key = key[:max(0, strings.LastIndexByte(key, '/'))] {
				keys[key] = true
			}
		}
		return nil
	})
	if delete(keys, ""); err != nil {
		return err
	}
	innermostFirst := func(a, b string) int { return strings.Compare(b, a) }
	return o.removeKeys(ctx, slices.SortedFunc(maps.Keys(keys), innermostFirst))
}

// RemoveFiles implements storage.Objects.
func (s *Store) RemoveFiles(ctx context.Context, folder string, files []string) error {
	o, err := s.at("remove", folder)
	if err != nil {
		return err
	}
	keys := make([]string, len(files))
	for i, file := range files {
		keys[i] = o.prefix() + file
	}
	return o.removeKeys(ctx, keys)
}

func (o object) removeKeys(ctx context.Context, keys []string) error {
	batches := slices.Collect(slices.Chunk(keys, batchSize))
	return pipeline.ForEach(len(batches), pipeline.StorageCalls, func(i int) error { return o.removeBatch(ctx, batches[i]) })
}

// removeBatch deletes by itself each key that the batch cannot take, which also tells why it was refused.
func (o object) removeBatch(ctx context.Context, keys []string) error {
	var batch []types.ObjectIdentifier
	var singles []string
	for _, key := range keys {
		if len(keys) == 1 || strings.ContainsFunc(key, unfitForXML) {
			singles = append(singles, key)
		} else {
			batch = append(batch, types.ObjectIdentifier{Key: &key})
		}
	}
	if len(batch) > 0 {
		reply, err := o.client.DeleteObjects(ctx, &sdk.DeleteObjectsInput{Bucket: &o.bucket, Delete: &types.Delete{Objects: batch, Quiet: new(true)}})
		switch status := statusOf(err); {
		case status == http.StatusBadRequest, status == http.StatusNotImplemented: // Some stores have no batches, or want an MD5 of them.
			singles = keys
		case err != nil:
			return o.explain("remove", err)
		default:
			for _, refused := range reply.Errors {
				singles = append(singles, aws.ToString(refused.Key))
			}
		}
	}
	return pipeline.ForEach(len(singles), pipeline.StorageCalls, func(i int) error { return o.withKey(singles[i]).remove(ctx) })
}

func unfitForXML(r rune) bool { return unicode.IsControl(r) || r == 0xFFFE || r == 0xFFFF }

// AbortUpload implements storage.Objects.
func (s *Store) AbortUpload(ctx context.Context, upload storage.Upload) error {
	o, err := s.at("abort the upload of", upload.Location)
	if err != nil {
		return err
	}
	return o.abortUpload(ctx, upload.ID)
}

func (o object) abortUpload(ctx context.Context, id string) error {
	_, err := o.client.AbortMultipartUpload(ctx, &sdk.AbortMultipartUploadInput{Bucket: &o.bucket, Key: &o.key, UploadId: &id})
	if codeOf(err) == "NoSuchUpload" {
		return nil
	}
	return o.explain("abort the upload of", err)
}
