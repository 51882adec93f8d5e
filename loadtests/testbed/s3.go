//go:build integration && linux

package testbed

import (
	"crypto/rand"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/feature/ec2/imds"
	sdk "github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/carbonload/carbonload/internal/storage"
	"github.com/carbonload/carbonload/internal/storage/s3"
	"github.com/carbonload/carbonload/internal/storage/storagetest"
	"github.com/carbonload/carbonload/internal/storage/stores"
	"github.com/carbonload/carbonload/loadtests/s3proxy"
)

// What the S3 server is set up with.
const (
	Bucket    = "carbonload"
	AccessKey = "test"
	SecretKey = "testsecret"
	region    = "us-east-1"
)

// S3 is the address of an S3 server on loopback.
type S3 struct{ URL string }

// StartS3 starts SeaweedFS with one empty Bucket. It does not need Main.
func StartS3(t *testing.T) S3 {
	t.Helper()
	flags := []string{
		"server", "-dir=" + t.TempDir(), "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false", "-master.peers=none",
		"-master.volumeSizeLimitMB=256", "-volume.max=0", "-s3", "-s3.port.iceberg=0",
	}
	services := []string{"s3", "master", "volume", "filer"}
	port := FreePorts(t, 2*len(services))
	for i, service := range services {
		flags = append(flags, fmt.Sprintf("-%s.port=%d", service, port+2*i), fmt.Sprintf("-%s.port.grpc=%d", service, port+2*i+1))
	}
	s := S3{fmt.Sprintf("http://127.0.0.1:%d", port)}
	command := exec.Command("weed", flags...)
	command.Env = append(os.Environ(), s.Env()...)
	command.Env = append(command.Env, "WEED_MASTER_VOLUME_GROWTH_COPY_1=1") // To make more volumes at once, it first waits five seconds.
	server := Start(t, command)
	Until(t, "SeaweedFS", func() bool {
		_, _ = s.Client().CreateBucket(t.Context(), &sdk.CreateBucketInput{Bucket: new(Bucket)}) // The put tells.
		_, err := s.Client().PutObject(t.Context(), &sdk.PutObjectInput{Bucket: new(Bucket), Key: new("ready"), Body: strings.NewReader("ready")})
		return err == nil || !server.Running()
	})
	if !server.Running() {
		t.Fatal("SeaweedFS has exited")
	}
	return s
}

// Env returns the settings that make any AWS client use this server, and ask nothing of any other.
func (s S3) Env() []string {
	return []string{
		"AWS_ACCESS_KEY_ID=" + AccessKey, "AWS_SECRET_ACCESS_KEY=" + SecretKey, "AWS_SESSION_TOKEN=", "AWS_PROFILE=", "AWS_REGION=" + region,
		"AWS_ENDPOINT_URL=" + s.URL, "AWS_ENDPOINT_URL_S3=" + s.URL, "AWS_EC2_METADATA_DISABLED=true", "AWS_ALLOW_HTTP=true",
	}
}

// Setenv puts Env in this process's environment, for stores.New. The test cannot be parallel, but its subtests can.
func (s S3) Setenv(t *testing.T) {
	for _, setting := range s.Env() {
		name, value, _ := strings.Cut(setting, "=")
		t.Setenv(name, value)
	}
}

// Client returns a plain client, for what a Store cannot do or must not be trusted to.
func (s S3) Client() *sdk.Client {
	return sdk.New(sdk.Options{
		BaseEndpoint: &s.URL, UsePathStyle: true, Region: region, Retryer: aws.NopRetryer{},
		Credentials: credentials.NewStaticCredentialsProvider(AccessKey, SecretKey, ""),
	})
}

// Store returns a store that uses this server, whatever the environment says, unless an override does.
func (s S3) Store(t *testing.T, overrides ...func(*config.LoadOptions) error) *stores.Router {
	router := stores.With(s3.Options{Config: append([]func(*config.LoadOptions) error{
		config.WithBaseEndpoint(s.URL), config.WithRegion(region), config.WithEC2IMDSClientEnableState(imds.ClientDisabled),
		config.WithCredentialsProvider(credentials.NewStaticCredentialsProvider(AccessKey, SecretKey, "")),
	}, overrides...)})
	t.Cleanup(func() { _ = router.Close() })
	return router
}

// Folder returns a new folder in Bucket. A Cluster that has it as its warehouse also needs Env.
func (s S3) Folder(t *testing.T) storagetest.Folder {
	return storagetest.Folder{T: t, Store: s.Store(t), Root: storage.Join("s3://"+Bucket, "test-"+rand.Text())}
}

// Proxy starts a proxy of the server, and returns its address too.
func (s S3) Proxy(t *testing.T) (*s3proxy.Proxy, S3) {
	t.Helper()
	target, err := url.Parse(s.URL)
	Must(t, err)
	proxy := s3proxy.New(target)
	server := httptest.NewServer(proxy)
	t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	return proxy, S3{server.URL}
}

// SignAgain lets a proxy pass on a request whose headers it has changed.
func SignAgain(r *http.Request) {
	keys := aws.Credentials{AccessKeyID: AccessKey, SecretAccessKey: SecretKey}
	signer := v4.NewSigner(func(o *v4.SignerOptions) { o.DisableURIPathEscaping = true })
	_ = signer.SignHTTP(r.Context(), keys, r, r.Header.Get("X-Amz-Content-Sha256"), "s3", region, time.Now()) // The server would say so.
}
