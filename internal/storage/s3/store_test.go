//go:build integration && linux

package s3_test

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/credentials/processcreds"
	sdk "github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/carbonload/carbonload/internal/failure"
	"github.com/carbonload/carbonload/internal/pipeline"
	"github.com/carbonload/carbonload/internal/storage"
	"github.com/carbonload/carbonload/internal/storage/storagetest"
	"github.com/carbonload/carbonload/loadtests/s3proxy"
	"github.com/carbonload/carbonload/loadtests/testbed"
)

const mib = storagetest.MiB

// rig is a folder that is reached through a proxy.
type rig struct {
	storagetest.Folder
	server testbed.S3
	proxy  *s3proxy.Proxy
}

func TestOnSeaweedFS(t *testing.T) {
	server := testbed.StartS3(t)
	for name, test := range map[string]func(rig){
		"Suite":                 func(r rig) { storagetest.Suite(r.T, r.Store, r.Root) },
		"Uploads":               testUploads,
		"FailedUploads":         testFailedUploads,
		"PagesAndBatches":       testPagesAndBatches,
		"Markers":               testMarkers,
		"ReadsInOrderAreFew":    testReadsInOrderAreFew,
		"BrokenReplies":         testBrokenReplies,
		"ReplacedWhileRead":     testReplacedWhileRead,
		"PutsThatMeetFaults":    testPutsThatMeetFaults,
		"IgnoredConditions":     testIgnoredConditions,
		"ErrorsNameTheirRemedy": testErrorsNameTheirRemedy,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			proxy, address := server.Proxy(t)
			test(rig{address.Folder(t), address, proxy})
		})
	}
}

// putKey goes round the store, which would clean the name.
func (r rig) putKey(name, content string) {
	r.T.Helper()
	key := storage.ParseURL(r.Root).Path[1:] + "/" + name
	_, err := r.server.Client().PutObject(r.T.Context(), &sdk.PutObjectInput{Bucket: new(testbed.Bucket), Key: &key, Body: strings.NewReader(content)})
	r.Must(err)
}

func (r rig) wantUploads(want int) []storage.Upload {
	r.T.Helper()
	uploads, err := storage.Uploads(r.T.Context(), r.Store, r.Root)
	if err != nil || len(uploads) != want {
		r.T.Errorf("the unfinished uploads are %v, %v; want %d", uploads, err, want)
	}
	return uploads
}

func wantRequests(t *testing.T, meter *storage.Meter, want map[string]int64) {
	t.Helper()
	for operation, count := range want {
		if got := meter.Traffic()[operation].Requests; got != count {
			t.Errorf("%d requests of %s, want %d", got, operation, count)
		}
	}
}

// first picks so many of the requests that pass a test.
func first(count int64, test func(*http.Request) bool) func(*http.Request) bool {
	var seen atomic.Int64
	return func(r *http.Request) bool { return test(r) && seen.Add(1) <= count }
}

func isCompletion(r *http.Request) bool {
	return r.Method == http.MethodPost && r.URL.Query().Has("uploadId")
}

func testUploads(r rig) {
	r.proxy.Set(s3proxy.When(first(1, isCompletion), s3proxy.DropReply))
	for _, c := range []struct{ size, memory, parts int64 }{{10 * mib, 15 * mib, 0}, {10*mib + 1, 15 * mib, 3}, {10 * mib, 1, 2}} {
		ctx, meter := storage.WithMeter(r.T.Context())
		name, data := fmt.Sprint(c), storagetest.Noise(int(c.size))
		file, err := r.Store.Create(ctx, r.At(name), storage.CreateOptions{Memory: c.memory})
		r.Must(err)
		for piece := range slices.Chunk(data, 3*mib+7) {
			r.Write(file, piece)
		}
		r.Must(file.Close())
		r.WantFile(name, data)
		wantRequests(r.T, meter, map[string]int64{"UploadPart": c.parts})
		if traffic := meter.Traffic(); traffic["UploadPart"].Sent+traffic["PutObject"].Sent != c.size {
			r.T.Errorf("%+v was counted as %v", c, traffic)
		}
	}
	r.wantUploads(0)
}

func testFailedUploads(r rig) {
	begin := func(name string) storage.Writer {
		file := r.Create(name, storage.CreateOptions{Memory: 1})
		r.Write(file, make([]byte, 5*mib+1))
		return file
	}
	begin("aborted").Abort()
	r.Put("taken", []byte("first"))
	r.WantError(begin("taken").Close(), fs.ErrExist, "taken")
	r.WantFile("taken", []byte("first"))
	refused := begin("refused")
	r.proxy.Set(s3proxy.When(func(r *http.Request) bool { return r.Method == http.MethodPut }, s3proxy.Refuse(http.StatusForbidden, "AccessDenied")))
	r.WantError(refused.Close(), fs.ErrPermission, "refused")
	r.proxy.Set(nil)
	r.wantUploads(0)

	begin("a+b c/killed")
	r.Must(storage.AbortUploads(r.T.Context(), r.Store, r.wantUploads(1)))
	r.wantUploads(0)
	r.WantNames("", "taken")
}

func testPagesAndBatches(r rig) {
	const files = 1010
	r.Must(pipeline.ForEach(files, 8, func(i int) error {
		return storage.WriteFile(r.T.Context(), r.Store, r.At(fmt.Sprintf("many/%04d +%%é", i)), nil)
	}))
	ctx, meter := storage.WithMeter(r.T.Context())
	entries, err := r.Store.List(ctx, r.At("many"))
	if err != nil || len(entries) != files || entries[files-1].Name != "1009 +%é" {
		r.T.Errorf("%d entries, %v", len(entries), err)
	}
	objects, _ := storage.ObjectsAt(r.Store, r.Root)
	if entries, err := objects.ListPrefix(ctx, r.At("many"), "100", false); err != nil || len(entries) != 10 {
		r.T.Errorf("with a prefix: %v, %v", entries, err)
	}
	r.Must(r.Store.RemoveAll(ctx, r.At("many")))
	wantRequests(r.T, meter, map[string]int64{"ListObjects": 5, "DeleteObjects": 2, "DeleteObject": 0})
	r.WantNames("many")
}

func testMarkers(r rig) {
	r.putKey("in/", "")
	r.putKey("in/old_$folder$", "")
	r.putKey("in/file", "rows")
	r.WantNames("in", "file")

	// SeaweedFS cannot hold such a key.
	r.proxy.Set(func(w http.ResponseWriter, request *http.Request, _ http.Handler) {
		fmt.Fprintf(w, "<ListBucketResult><Contents><Key>%sa//b.csv</Key><Size>4</Size></Contents></ListBucketResult>", request.URL.Query().Get("prefix"))
	})
	_, err := storage.ListTree(r.T.Context(), r.Store.(storage.Objects), r.Root)
	storagetest.WantFailure(r.T, err, failure.Environment, "a//b.csv", "rename or delete it")
}

func testReadsInOrderAreFew(r rig) {
	data := storagetest.Noise(4 * mib)
	r.Put("file", data)
	ctx, meter := storage.WithMeter(r.T.Context())
	file, err := r.Store.Open(ctx, r.At("file"))
	r.Must(err)
	defer file.Close()
	for offset := 0; offset < len(data); offset += 4096 {
		r.WantRange(file, data, int64(offset), 4096)
	}
	if got := meter.Traffic()["GetObject"]; got.Requests != 3 || got.Received != int64(len(data)) {
		r.T.Errorf("reading the file took %+v", got)
	}
}

func isRead(r *http.Request) bool { return r.Method == http.MethodGet }

func testBrokenReplies(r rig) {
	data := storagetest.Noise(mib)
	r.Put("file", data)
	r.proxy.Set(s3proxy.When(first(30, func(r *http.Request) bool { return isRead(r) && r.Header.Get("Range") != "bytes=65535-65535" }), s3proxy.CutBody))
	r.WantFile("file", data)
	r.proxy.Set(s3proxy.When(first(2, isRead), s3proxy.CutBody))
	r.WantNames("", "file")
}

func testReplacedWhileRead(r rig) {
	ignoreIfMatch := func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		r.Header.Del("If-Match")
		testbed.SignAgain(r)
		next.ServeHTTP(w, r)
	}
	for _, fault := range []s3proxy.Fault{nil, ignoreIfMatch} {
		r.proxy.Set(fault)
		r.putKey("file", strings.Repeat("a", mib))
		file := r.Open("file")
		r.putKey("file", strings.Repeat("b", mib))
		_, err := io.ReadAll(io.NewSectionReader(file, 0, mib))
		r.WantError(err, storage.ErrChanged, "file")
	}
}

func testPutsThatMeetFaults(r rig) {
	put := func(version int, fault s3proxy.Fault, times int64) (string, error) {
		name := fmt.Sprintf("_delta_log/%d.json", version)
		r.proxy.Set(s3proxy.When(first(times, s3proxy.IsCommit), fault))
		return name, r.Store.PutIfAbsent(r.T.Context(), r.At(name), []byte(name))
	}
	for version, fault := range []s3proxy.Fault{s3proxy.Throttle, s3proxy.Refuse(http.StatusConflict, "ConditionalRequestConflict"), s3proxy.DropReply} {
		name, err := put(version, fault, 3)
		r.Must(err)
		r.WantFile(name, []byte(name))
	}
	if _, err := put(0, s3proxy.DropReply, 1); !errors.Is(err, fs.ErrExist) {
		r.T.Errorf("a lost reply about another's file gave %v", err)
	}

	r.Store = r.server.Store(r.T, config.WithRetryMaxAttempts(2))
	_, err := put(5, s3proxy.Throttle, 2)
	r.WantNoEffect(err)
	if _, err := put(5, s3proxy.Refuse(http.StatusGatewayTimeout, "GatewayTimeout"), 2); err == nil || storage.HadNoEffect(err) {
		r.T.Errorf("a put that may still arrive gave %v", err)
	}
}

func testIgnoredConditions(r rig) {
	ctx, meter := storage.WithMeter(r.T.Context())
	r.Must(errors.Join(r.Store.PutIfAbsent(ctx, r.At("a"), nil), r.Store.PutIfAbsent(ctx, r.At("b"), nil)))
	wantRequests(r.T, meter, map[string]int64{"PutObject": 4}) // two for the one proof

	for _, fault := range []s3proxy.Fault{s3proxy.Refuse(http.StatusNotImplemented, "NotImplemented"), func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		r.Header.Del("If-None-Match")
		testbed.SignAgain(r)
		next.ServeHTTP(w, r)
	}} {
		r.proxy.Set(fault)
		err := r.server.Store(r.T).PutIfAbsent(ctx, r.At("commit"), nil)
		storagetest.WantFailure(r.T, err, failure.Environment, "does not honour If-None-Match")
		r.WantNoEffect(err)
	}
	r.WantNames("", "a", "b")
}

func testErrorsNameTheirRemedy(r rig) {
	const secret = "hunter2"
	check := func(store storage.Store, location string, texts ...string) {
		for call, err := range storagetest.CallAll(r.T.Context(), store, location) {
			r.T.Run(texts[0]+"/"+call, func(t *testing.T) {
				if storagetest.WantFailure(t, err, failure.Environment, texts...); err != nil && strings.Contains(err.Error(), secret) {
					t.Errorf("%v shows the secret", err)
				}
			})
		}
	}
	check(r.server.Store(r.T, config.WithCredentialsProvider(credentials.NewStaticCredentialsProvider(testbed.AccessKey, secret, ""))),
		r.At("file"), "does not accept the AWS credentials", "AWS_SECRET_ACCESS_KEY")
	check(r.server.Store(r.T, config.WithCredentialsProvider(processcreds.NewProvider("echo "+secret))), r.At("file"), "no usable AWS credentials")
	_, err := r.Store.Stat(r.T.Context(), "s3://no-such-bucket/file")
	storagetest.WantFailure(r.T, err, failure.Environment, `the bucket "no-such-bucket" does not exist`)

	// SeaweedFS has neither regions nor sessions, and makes a bucket at its first put, so these are Amazon's documented replies.
	r.proxy.Set(s3proxy.Refuse(http.StatusNotFound, "NoSuchBucket"))
	check(r.Store, r.At("file"), "does not exist; create it")
	r.proxy.Set(s3proxy.Refuse(http.StatusBadRequest, "ExpiredToken"))
	check(r.Store, r.At("file"), "have expired; renew them")
	r.proxy.Set(s3proxy.Refuse(http.StatusForbidden, "AccessDenied"))
	check(r.Store, r.At("file"), "access is denied", "s3:")
	r.proxy.Set(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		w.Header().Set("X-Amz-Bucket-Region", "eu-west-3")
		s3proxy.Refuse(http.StatusMovedPermanently, "PermanentRedirect")(w, r, next)
	})
	check(r.Store, r.At("file"), "is not in the region us-east-1", "set AWS_REGION to eu-west-3")
}
