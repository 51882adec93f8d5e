package hdfs

import (
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"syscall"

	gohdfs "github.com/colinmarc/hdfs/v2"

	"github.com/carbonload/carbonload/internal/failure"
	"github.com/carbonload/carbonload/internal/storage"
)

var errErasureCoded = failure.Environment.Errorf("erasure coding is not supported; " +
	"use a folder with replicated files (hdfs ec -setPolicy -replicate -path FOLDER)")

// exception returns the short class name and the first line of the message of the Java exception in err, if any.
func exception(err error) (class, message string) {
	var remote gohdfs.Error
	if !errors.As(err, &remote) {
		return "", ""
	}
	class = remote.Exception()
	message, _, _ = strings.Cut(remote.Message(), "\n")
	return class[strings.LastIndexByte(class, '.')+1:], message
}

// mentions looks in the text of an error, since the client keeps no more of some causes.
func mentions(err error, text string) bool {
	if withPath, ok := errors.AsType[*fs.PathError](err); ok {
		err = withPath.Err
	}
	return err != nil && strings.Contains(err.Error(), text)
}

// noNameNode reports whether a call failed because no NameNode would take it.
func noNameNode(err error) bool {
	return mentions(err, "no available namenodes")
}

// notReady reports whether the NameNodes turned a call away while they start or fail over.
func notReady(err error) bool {
	class, _ := exception(err)
	return class == "RetriableException" || class == "SafeModeException" || noNameNode(err) && mentions(err, "StandbyException")
}

// notReplicatedYet reports whether the NameNode wants to hear of a file's earlier blocks before it goes on.
func notReplicatedYet(err error) bool {
	class, _ := exception(err)
	return class == "NotReplicatedYetException" || errors.Is(err, gohdfs.ErrReplicating)
}

// noDataNode reports whether the NameNode found nowhere to put a block.
func noDataNode(err error) bool {
	_, message := exception(err)
	return strings.Contains(message, "could only be written to") || strings.Contains(message, "could only be replicated to")
}

// explainLogin adds the likely fix to an error, which may be nil, from the start of a session.
func explainLogin(err error) error {
	switch class, message := exception(err); {
	case err == nil || notReady(err):
		return err
	case mentions(err, errNameNodeLost.Error()):
		return fmt.Errorf("%w; check that HDFS is running at this address (a name service needs HADOOP_CONF_DIR)", err)
	case class != "":
		return failure.Environment.Errorf("the NameNode refused the login: %.300q; set HADOOP_CONF_DIR to the cluster's configuration", message)
	default:
		return failure.Environment.Errorf("log in to the NameNode: %w; check that HADOOP_CONF_DIR holds the cluster's configuration, "+
			"with its Kerberos settings if it has any, and that the address is that of its RPC port", err)
	}
}

// explain is storage.Explain for errors from the HDFS client.
func explain(action, location string, err error) error {
	switch class, message := exception(err); {
	case class == "FileNotFoundException":
		err = fs.ErrNotExist
	case class == "FileAlreadyExistsException":
		err = fs.ErrExist
	case class == "ParentNotDirectoryException":
		err = syscall.ENOTDIR
	case class == "AccessControlException" || errors.Is(err, fs.ErrPermission):
		err = fmt.Errorf("%w by HDFS (the user is HADOOP_USER_NAME, the login name or the Kerberos principal)", fs.ErrPermission)
	case strings.Contains(class, "Quota"):
		err = fmt.Errorf("%w (%.300q)", syscall.EDQUOT, message)
	case class == "InvalidPathException":
		err = failure.Usage.Errorf("HDFS does not allow this path; a name cannot hold ':'")
	case noDataNode(err):
		err = fmt.Errorf("no DataNode can take the file: they are down, or have no room for a whole HDFS block (%.300q)", message)
	case class != "":
		err = fmt.Errorf("HDFS reports %s: %.300q", class, message)
	}
	return storage.Explain(action, location, err)
}
