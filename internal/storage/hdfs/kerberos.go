package hdfs

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/jcmturner/gokrb5/v8/client"
	"github.com/jcmturner/gokrb5/v8/config"
	"github.com/jcmturner/gokrb5/v8/credentials"
	"github.com/jcmturner/gokrb5/v8/keytab"

	"github.com/carbonload/carbonload/internal/failure"
)

const kerberosFix = "run kinit with KRB5CCNAME set to a FILE: cache, or set KRB5_CLIENT_KTNAME to a keytab"

// kerberosLogin logs in from the keytab if one is named, and else from the
// ticket cache. It reads the environment variables of MIT Kerberos.
func kerberosLogin() (*client.Client, error) {
	confFile := cmp.Or(os.Getenv("KRB5_CONFIG"), "/etc/krb5.conf")
	conf, err := config.Load(confFile)
	if _, harmless := errors.AsType[config.UnsupportedDirective](err); err != nil && !harmless {
		return nil, failure.Environment.Errorf("the cluster uses Kerberos, but %q is unreadable (see KRB5_CONFIG): %w", confFile, err)
	}
	var login *client.Client
	if file := os.Getenv("KRB5_CLIENT_KTNAME"); file != "" {
		login, err = loginWithKeytab(strings.TrimPrefix(file, "FILE:"), conf)
	} else {
		file = cmp.Or(os.Getenv("KRB5CCNAME"), "/tmp/krb5cc_"+strconv.Itoa(os.Getuid()))
		login, err = loginWithTickets(strings.TrimPrefix(file, "FILE:"), conf)
	}
	if err != nil {
		// Not wrapped: a missing keytab must not pass for a missing file in HDFS.
		return nil, failure.Environment.Errorf("the cluster uses Kerberos, and the login failed: %v; %s", err, kerberosFix)
	}
	return login, nil
}

func loginWithKeytab(file string, conf *config.Config) (*client.Client, error) {
	data, err := os.ReadFile(file)
	if err != nil {
		return nil, err
	}
	keys := keytab.New()
	// The parser's errors quote the file, keys and all.
	if keys.Unmarshal(data) != nil || len(keys.Entries) == 0 {
		return nil, fmt.Errorf("%q is not a keytab with a key in it", file)
	}
	first := keys.Entries[0].Principal
	name, realm, _ := strings.Cut(os.Getenv("CARBONLOAD_KERBEROS_PRINCIPAL"), "@")
	name = cmp.Or(name, strings.Join(first.Components, "/"))
	login := client.NewWithKeytab(name, cmp.Or(realm, first.Realm), keys, conf, client.DisablePAFXFAST(true))
	return login, login.Login()
}

func loginWithTickets(file string, conf *config.Config) (*client.Client, error) {
	cache, err := loadTicketCache(file)
	if err != nil {
		return nil, err
	}
	for _, ticket := range cache.GetEntries() {
		if time.Now().Before(ticket.EndTime) {
			return client.NewFromCCache(cache, conf, client.DisablePAFXFAST(true))
		}
	}
	return nil, fmt.Errorf("the tickets in %q have expired", file)
}

func loadTicketCache(file string) (cache *credentials.CCache, err error) {
	// The parser panics on a short file, which it may meet while kinit is writing one.
	defer func() {
		if recover() != nil {
			err = fmt.Errorf("%q is not a whole ticket cache", file)
		}
	}()
	return credentials.LoadCCache(file)
}
