package s3_test

import (
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/config"

	"github.com/carbonload/carbonload/internal/storage"
	"github.com/carbonload/carbonload/internal/storage/s3"
	"github.com/carbonload/carbonload/internal/storage/stores"
)

func TestLocationsAndLocalFilesNeedNoConfiguration(t *testing.T) {
	store := stores.With(s3.Options{Config: []func(*config.LoadOptions) error{func(*config.LoadOptions) error {
		panic("the AWS configuration was loaded")
	}}})
	for written, want := range map[string]string{
		"s3://b/a +%20é?#": "s3://b/a +%20é?#", "S3A://b/x//y/": "s3://b/x/y", "s3://b": "s3://b/", "s3://b/../../c": "s3://b/c",
	} {
		if got, err := store.Abs(written); got != want || err != nil {
			t.Errorf("Abs(%q) = %q, %v; want %q", written, got, err, want)
		}
	}
	for _, written := range []string{"s3:///hunter2", "s3a://key:hunter2@b/x", "s3://key:hunter2/rest@b/x", "s3://hunter2*/x"} {
		if _, err := store.Abs(written); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("Abs(%q) gave %v", written, err)
		}
	}
	folder := t.TempDir()
	confined, err := storage.Confine(store, []string{"s3a://b/in", folder})
	if err != nil {
		t.Fatal(err)
	}
	if err := confined.PutIfAbsent(t.Context(), storage.Join(folder, "file"), nil); err != nil {
		t.Error(err)
	}
	for _, location := range []string{"s3://b/input", "s3://bb/in/x", "s3://b/in/../out"} {
		_, openErr := storage.OpenListed(t.Context(), confined, location, storage.Info{ETag: "x"})
		for _, err := range []error{openErr, storage.RemoveFiles(t.Context(), confined, location, []string{"x"})} {
			if err == nil || !strings.Contains(err.Error(), "--allow") {
				t.Errorf("%s gave %v", location, err)
			}
		}
	}
	if storage.RemoveFiles(t.Context(), confined, "s3://b/in", []string{"../out"}) == nil {
		t.Error("a path out of its folder was taken")
	}
}
