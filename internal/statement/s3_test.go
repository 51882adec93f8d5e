//go:build integration && linux

package statement_test

import (
	"testing"

	"github.com/carbonload/carbonload/loadtests/testbed"
)

func TestTranscriptsOnS3(t *testing.T) {
	server := testbed.StartS3(t)
	server.Setenv(t)
	forEachTranscript(t, func(t *testing.T) string { return server.Folder(t).Root })
}
