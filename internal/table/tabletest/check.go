package tabletest

import (
	"errors"
	"reflect"
	"strings"
	"testing"

	"github.com/carbonload/carbonload/internal/failure"
)

// Must ends the test on an error.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Equal ends the test unless two values are deeply equal.
func Equal[T any](t testing.TB, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Fatalf("%s:\n got %+v\nwant %+v", what, got, want)
	}
}

// WantError ends the test unless an error matches.
func WantError(t testing.TB, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Fatalf("got the error %v, want %v", err, want)
	}
}

// WantRefusal checks an error's class and a part of its message.
func WantRefusal(t testing.TB, err error, class failure.Class, part string) {
	t.Helper()
	if err == nil || failure.ClassOf(err) != class || !strings.Contains(err.Error(), part) {
		t.Fatalf("got the error %v (%s), want one of class %s with %q", err, failure.ClassOf(err), class, part)
	}
}
