package s3

import (
	"cmp"
	"context"
	"io/fs"
	"sync"

	"github.com/aws/aws-sdk-go-v2/aws"
	sdk "github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"github.com/carbonload/carbonload/internal/pipeline"
	"github.com/carbonload/carbonload/internal/storage"
)

const (
	// leastPart is the store's limit for any part but the last.
	leastPart   = 5 << 20
	largestPart = 16 << 20
	// usualMemory has two parts under way while a third is filled.
	usualMemory = 3 * leastPart
	// An upload has at most 10,000 parts. Past steadyParts they double every so often, and so reach any size that the store takes.
	steadyParts, partsPerDoubling = 4000, 600
)

// writer sends a small file in one request, and a large one in parts, several at once.
type writer struct {
	creation
	ctx      context.Context
	cancel   context.CancelFunc
	partSize int64
	filling  *part
	sending  pipeline.Background
	// upload starts the upload at its first call, and returns its id.
	upload func() (string, error)
	parts  []*types.CompletedPart
	// err is set once the file has failed or ended.
	err    error
	closed bool
}

// Create implements storage.Store.
func (s *Store) Create(ctx context.Context, location string, options storage.CreateOptions) (storage.Writer, error) {
	o, err := s.at("create", location)
	if err != nil {
		return nil, err
	}
	return newWriter(ctx, o.newCreation(), options.Memory), nil
}

func newWriter(ctx context.Context, c creation, memory int64) *writer {
	memory = cmp.Or(memory, usualMemory)
	w := &writer{creation: c, filling: &part{}, partSize: min(max(memory/3, leastPart), largestPart) / slabSize * slabSize}
	w.ctx, w.cancel = context.WithCancel(ctx)
	w.sending.Width = int(max(memory/w.partSize-1, 0))
	w.upload = sync.OnceValues(func() (string, error) {
		// An upload that began unseen could not be aborted, so this request is not cancelled at once.
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), storage.RetryTimeout)
		defer cancel()
		reply, err := c.client.CreateMultipartUpload(ctx, &sdk.CreateMultipartUploadInput{
			Bucket: &c.bucket, Key: &c.key, Metadata: c.metadata(), ChecksumAlgorithm: w.checksum(),
		})
		if err != nil {
			return "", err
		}
		return aws.ToString(reply.UploadId), nil
	})
	return w
}

// checksum is what the SDK would add to each part, which the upload must then announce.
func (w *writer) checksum() types.ChecksumAlgorithm {
	if w.client.Options().RequestChecksumCalculation == aws.RequestChecksumCalculationWhenRequired {
		return ""
	}
	return types.ChecksumAlgorithmCrc32
}

// held is how much is gathered before it is sent. At first that is all but one part
// of the memory, since a file that ends there takes one round trip in place of three.
func (w *writer) held() int64 {
	if len(w.parts) == 0 {
		return w.partSize * int64(max(1, w.sending.Width))
	}
	return w.nextPartSize()
}

func (w *writer) nextPartSize() int64 {
	return w.partSize << max(0, (len(w.parts)-steadyParts+partsPerDoubling)/partsPerDoubling)
}

func (w *writer) Write(data []byte) (n int, err error) {
	for w.check() == nil && n < len(data) {
		if w.filling.size == w.held() {
			for w.err == nil && w.filling.size > 0 {
				w.send(w.filling.cut(w.nextPartSize()))
			}
			continue
		}
		more := int(min(int64(len(data)-n), w.held()-w.filling.size))
		w.filling.append(data[n:][:more])
		n += more
	}
	return n, w.err
}

func (w *writer) check() error {
	if w.err == nil {
		w.err = w.explain("write", w.ctx.Err())
	}
	return w.err
}

// send starts to upload the next part, and waits while the parts under way leave no room to fill another.
func (w *writer) send(content *part) {
	sent := &types.CompletedPart{PartNumber: new(int32(len(w.parts) + 1))}
	w.parts = append(w.parts, sent)
	w.err = w.explain("write", w.sending.Go(func() error {
		defer content.free()
		id, err := w.upload()
		if err != nil {
			return err
		}
		reply, err := w.client.UploadPart(w.ctx, &sdk.UploadPartInput{
			Bucket: &w.bucket, Key: &w.key, UploadId: &id, PartNumber: sent.PartNumber, Body: content.reader(), ChecksumAlgorithm: w.checksum(),
		})
		if err == nil {
			sent.ETag, sent.ChecksumCRC32 = reply.ETag, reply.ChecksumCRC32
		}
		return err
	}))
}

// Close aborts the upload if it fails.
func (w *writer) Close() error {
	switch {
	case w.check() != nil:
	case len(w.parts) == 0:
		w.err = w.put(w.ctx, w.filling.reader())
	default:
		w.err = w.complete()
	}
	err := w.err
	w.closed = w.closed || err == nil
	w.Abort()
	return err
}

func (w *writer) complete() error {
	last := w.filling
	w.filling = &part{}
	w.send(last) // Write sends a part only once more follows, so this one is not empty.
	if err := w.sending.Wait(); err != nil {
		return w.explain("write", err)
	}
	id, _ := w.upload() // The parts have had its error.
	parts := make([]types.CompletedPart, len(w.parts))
	for i, sent := range w.parts {
		parts[i] = *sent
	}
	return w.conclude(w.ctx, func(watch func(*sdk.Options)) error {
		_, err := w.client.CompleteMultipartUpload(w.ctx, &sdk.CompleteMultipartUploadInput{
			Bucket: &w.bucket, Key: &w.key, UploadId: &id, MultipartUpload: &types.CompletedMultipartUpload{Parts: parts}, IfNoneMatch: w.ifNoneMatch(),
		}, watch)
		return err
	})
}

// Abort also frees what a closed file holds.
func (w *writer) Abort() {
	if w.err == nil {
		w.err = w.explain("write", fs.ErrClosed)
	}
	w.cancel()
	_ = w.sending.Wait() // Nobody wants the parts.
	w.filling.free()
	if len(w.parts) > 0 && !w.closed {
		if id, err := w.upload(); err == nil {
			ctx, cancel := context.WithTimeout(context.WithoutCancel(w.ctx), storage.RetryTimeout)
			defer cancel()
			_ = w.abortUpload(ctx, id) // CLEAN FILES finds it otherwise.
		}
	}
	w.parts = nil
}
