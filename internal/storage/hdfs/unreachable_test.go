package hdfs_test

import (
	"context"
	"errors"
	"io/fs"
	"net"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/jcmturner/gokrb5/v8/iana/etypeID"
	"github.com/jcmturner/gokrb5/v8/keytab"
	"go.uber.org/goleak"

	"github.com/carbonload/carbonload/internal/failure"
	"github.com/carbonload/carbonload/internal/storage/hdfs"
	"github.com/carbonload/carbonload/internal/storage/storagetest"
)

func TestMain(m *testing.M) {
	goleak.VerifyTestMain(m)
}

// silentNameNode returns a folder at a port that takes connections and never answers.
func silentNameNode(t *testing.T) (storagetest.Folder, net.Listener) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	return storagetest.Folder{T: t, Store: storagetest.NewRouter(t), Root: "hdfs://" + listener.Addr().String() + "/data"}, listener
}

func TestNoNameNodeAtTheAddress(t *testing.T) {
	hdfs.UseHadoopConf(t, nil)
	f, listener := silentNameNode(t)
	f.Must(listener.Close())
	for _, err := range storagetest.CallAll(t.Context(), f.Store, f.Root) {
		storagetest.WantFailure(t, err, failure.Transient, f.Root, "check that HDFS is running")
	}
}

func TestSilentNameNodeTimesOut(t *testing.T) {
	hdfs.UseHadoopConf(t, map[string]string{"ipc.client.rpc-timeout.ms": "20"})
	f, _ := silentNameNode(t)
	for call, err := range storagetest.CallAll(t.Context(), f.Store, f.Root) {
		storagetest.WantFailure(t, err, failure.Transient, f.Root, "no answer from the NameNode")
		if errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("%s: %v passes for the end of the caller's context", call, err)
		}
	}
}

func TestCallerCanLeaveASilentNameNode(t *testing.T) {
	hdfs.UseHadoopConf(t, map[string]string{"ipc.client.rpc-timeout.ms": "3600000"})
	f, _ := silentNameNode(t)
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	_, err := f.Store.Stat(ctx, f.Root)
	f.WantError(err, context.DeadlineExceeded, "")
}

func TestBadKerberosFilesAreExplainedAndNotShown(t *testing.T) {
	hdfs.UseHadoopConf(t, map[string]string{"hadoop.security.authentication": "kerberos"})
	local := storagetest.Local(t)
	local.Put("krb5.conf", []byte("[libdefaults]\n dns_lookup_kdc = false\n"))
	t.Setenv("KRB5_CONFIG", local.At("krb5.conf"))

	const key = "0123456789hunter"
	keys := keytab.New()
	local.Must(keys.AddEntry("loader", "CARBONLOAD.TEST", "unused", time.Now(), 1, etypeID.AES128_CTS_HMAC_SHA1_96))
	keys.Entries[0].Key.KeyValue = []byte(key)
	whole, err := keys.Marshal()
	local.Must(err)

	f, _ := silentNameNode(t)
	wantRefusal := func() {
		t.Helper()
		_, err := f.Store.Stat(t.Context(), f.Root)
		storagetest.WantFailure(t, err, failure.Environment, "Kerberos", "kinit")
		if errors.Is(err, fs.ErrNotExist) || err != nil && strings.Contains(err.Error(), key[:10]) {
			t.Errorf("%q passes for a missing file in HDFS, or shows the key", err)
		}
	}
	for _, variable := range []string{"KRB5CCNAME", "KRB5_CLIENT_KTNAME"} {
		t.Setenv("KRB5_CLIENT_KTNAME", "")
		t.Setenv(variable, "FILE:"+local.At(variable))
		wantRefusal()
		for size := range whole {
			local.Must(os.WriteFile(local.At(variable), whole[:size], 0o600))
			wantRefusal()
		}
	}
}
