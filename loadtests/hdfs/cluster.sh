#!/usr/bin/env bash
# Runs a real Hadoop 3 HDFS on 127.0.0.1, for tests. Needs Linux, Java 17 and, the first time, Maven.
set -euo pipefail

usage() {
  cat >&2 <<'END'
usage: cluster.sh up DIR PORT           start, and print the hdfs:// URL; uses PORT to PORT+5
       cluster.sh down DIR              stop; the files stay for the next "up"
       cluster.sh restart-datanode DIR [-D KEY=VALUE]...
                                        kill the first DataNode, start it again and wait for it
       cluster.sh failover DIR          make the other NameNode the active one
       cluster.sh kill-namenode DIR     kill the active NameNode and make the other one active
       cluster.sh dfs DIR ARGS...       run "hdfs dfs ARGS..."
       cluster.sh dfsadmin DIR ARGS...  run "hdfs dfsadmin ARGS..."
       cluster.sh ec DIR ARGS...        run "hdfs ec ARGS..."
       cluster.sh fsck DIR ARGS...      run "hdfs fsck ARGS..."

DIR/conf serves as HADOOP_CONF_DIR, and DIR/env exports all that a client needs.
"up" reads these variables:
  HDFS_DATANODES=N     2 or 3 DataNodes, and as many copies of each file; the others take any free
                       port, and DIR/datanode2.pid and DIR/datanode3.pid start with their process ids
  HDFS_HA=1            two NameNodes, behind the name service "testcluster"
  HDFS_KERBEROS=LEVEL  Kerberos, with protection "authentication", "integrity" or "privacy";
                       needs MIT Kerberos's krb5kdc, kdb5_util, kadmin.local and kinit
END
  exit 2
}

die() {
  echo "cluster.sh: $*" >&2
  exit 1
}

PATH=$PATH:/usr/sbin # Debian keeps the KDC there.
readonly realm=CARBONLOAD.TEST service=testcluster
readonly namenode=org.apache.hadoop.hdfs.server.namenode.NameNode
readonly datanode=org.apache.hadoop.hdfs.server.datanode.DataNode
readonly tools=org.apache.hadoop.hdfs.tools

fetch_jars() {
  local pom cache partial
  pom=$(dirname "${BASH_SOURCE[0]}")/pom.xml
  cache=${XDG_CACHE_HOME:-$HOME/.cache}/carbonload/hadoop-$(cksum <"$pom" | cut -d' ' -f1)
  if [[ ! -d $cache/jars ]]; then
    mkdir -p "$cache"
    partial=$(mktemp -d "$cache/partial.XXXXXX")
    mvn -B -q -f "$pom" dependency:copy-dependencies "-DoutputDirectory=$partial/jars" >&2 ||
      die "Maven could not fetch Hadoop"
    mv "$partial/jars" "$cache/" || [[ -d $cache/jars ]] # Another run may have come first.
    rm -rf "$partial"
  fi
  ln -sfn "$cache/jars" "$dir/jars"
}

# write_site FILE KEY=VALUE...
write_site() {
  local file=$1 setting
  shift
  {
    echo '<configuration>'
    for setting; do
      echo "  <property><name>${setting%%=*}</name><value><![CDATA[${setting#*=}]]></value></property>"
    done
    echo '</configuration>'
  } >"$dir/conf/$file"
}

configure() {
  local core=("fs.defaultFS=$url" "hadoop.tmp.dir=$dir/data" ipc.client.connect.retry.interval=200)
  local hdfs=(
    "dfs.replication=$datanodes" dfs.permissions.enabled=true dfs.heartbeat.interval=1 dfs.ls.limit=100
    dfs.namenode.safemode.extension=0 dfs.namenode.redundancy.considerLoad=false
    dfs.datanode.hostname=127.0.0.1 "dfs.datanode.address=127.0.0.1:$((port + 2))"
    dfs.datanode.ipc.address=127.0.0.1:0 dfs.datanode.http.address=127.0.0.1:0
  )
  if [[ -n ${HDFS_HA:-} ]]; then
    hdfs+=(
      "dfs.nameservices=$service" "dfs.ha.namenodes.$service=nn1,nn2"
      "dfs.namenode.rpc-address.$service.nn1=127.0.0.1:$port"
      "dfs.namenode.http-address.$service.nn1=127.0.0.1:$((port + 1))"
      "dfs.namenode.rpc-address.$service.nn2=127.0.0.1:$((port + 3))"
      "dfs.namenode.http-address.$service.nn2=127.0.0.1:$((port + 4))"
      "dfs.namenode.name.dir.$service.nn1=$dir/data/nn1" "dfs.namenode.name.dir.$service.nn2=$dir/data/nn2"
      "dfs.namenode.shared.edits.dir=file://$dir/data/edits" "dfs.ha.fencing.methods=shell(true)"
      "dfs.client.failover.proxy.provider.$service=${namenode%.*}.ha.ConfiguredFailoverProxyProvider"
    )
  else
    hdfs+=("dfs.namenode.name.dir=$dir/data/nn1" "dfs.namenode.http-address=127.0.0.1:$((port + 1))")
  fi
  if [[ -n ${HDFS_KERBEROS:-} ]]; then
    core+=(hadoop.security.authentication=kerberos "hadoop.rpc.protection=$HDFS_KERBEROS")
    hdfs+=(
      dfs.block.access.token.enable=true "dfs.data.transfer.protection=$HDFS_KERBEROS"
      dfs.encrypt.data.transfer.cipher.suites=AES/CTR/NoPadding ignore.secure.ports.for.testing=true
      "dfs.namenode.kerberos.principal=hdfs/_HOST@$realm" "dfs.namenode.keytab.file=$dir/kdc/hdfs.keytab"
      "dfs.datanode.kerberos.principal=hdfs/localhost@$realm" "dfs.datanode.keytab.file=$dir/kdc/hdfs.keytab"
    )
  fi
  # The servers look for their web pages on the class path, and these jars have none.
  mkdir -p "$dir"/conf/webapps/{hdfs,datanode,static}
  write_site core-site.xml "${core[@]}"
  write_site hdfs-site.xml "${hdfs[@]}"
  cat >"$dir/conf/log4j.properties" <<'END'
log4j.rootLogger=${log.level},stderr
log4j.appender.stderr=org.apache.log4j.ConsoleAppender
log4j.appender.stderr.target=System.err
log4j.appender.stderr.layout=org.apache.log4j.PatternLayout
log4j.appender.stderr.layout.ConversionPattern=%d{ISO8601} %-5p %c{1} %m%n
END
  printf 'export %s=%q\n' HADOOP_CONF_DIR "$dir/conf" CARBONLOAD_TEST_HDFS "$url" CARBONLOAD_TEST_HDFS_DIR "$dir" >"$dir/env"
  # Hadoop looks up the machine's own name, which a container may not know.
  echo "127.0.0.1 localhost $HOSTNAME" >"$dir/hosts"
}

# start_kdc makes a new realm in which "hdfs" is the superuser and "guest" is not.
start_kdc() {
  local kdc=$dir/kdc address=127.0.0.1:$((port + 5))
  rm -rf "$kdc"
  mkdir -m 700 "$kdc"
  cat >"$kdc/krb5.conf" <<END
[libdefaults]
  default_realm = $realm
  dns_lookup_kdc = false
  dns_lookup_realm = false
  udp_preference_limit = 1
[realms]
  $realm = {
    kdc = $address
    kdc_listen = $address
    kdc_tcp_listen = $address
    database_name = $kdc/principals
    key_stash_file = $kdc/stash
  }
END
  printf 'export %s=%q\n' KRB5_CONFIG "$kdc/krb5.conf" KRB5CCNAME "FILE:$kdc/tickets" >>"$dir/env"
  export KRB5_CONFIG=$kdc/krb5.conf KRB5_KDC_PROFILE=$kdc/krb5.conf KRB5CCNAME=FILE:$kdc/tickets
  {
    kdb5_util create -s -r "$realm" -P "$RANDOM$RANDOM$RANDOM"
    for principal in hdfs/localhost guest; do
      kadmin.local -p admin addprinc -randkey "$principal"
      kadmin.local -p admin ktadd -k "$kdc/${principal%/*}.keytab" "$principal"
    done
  } >"$dir/kdc-setup.log"
  start kdc krb5kdc -n -P "$kdc/pid"
  await kdc 'starting'
  kinit -k -t "$kdc/hdfs.keytab" hdfs/localhost
}

# run_tool CLASS ARGS...
run_tool() {
  (
    # shellcheck source=/dev/null
    source "$dir/env"
    "${java[@]}" -Dlog.level=ERROR "$@"
  )
}

# start NAME COMMAND...
start() {
  local name=$1
  shift
  : >"$dir/$name.log"
  "$@" </dev/null >>"$dir/$name.log" 2>&1 &
  echo "$! $(start_time $!)" >"$dir/$name.pid"
}

# start_time PID prints when a process started, or fails if all its threads have ended.
start_time() {
  local stat fields
  stat=$(cat "/proc/$1/stat" 2>/dev/null) || return
  read -ra fields <<<"${stat##*) }"
  [[ ${fields[0]} != Z || ${fields[17]} -gt 1 ]] && echo "${fields[19]}"
}

# is_running NAME checks the start time too, since a process id may have been used again.
is_running() {
  local pid started now
  [[ -f $dir/$1.pid ]] && read -r pid started <"$dir/$1.pid" && now=$(start_time "$pid") && [[ $now == "$started" ]]
}

stop() {
  if is_running "$1"; then kill -9 "$(cut -d' ' -f1 "$dir/$1.pid")"; fi
  while is_running "$1"; do sleep 0.05; done
  rm -f "$dir/$1.pid"
}

# await NAME PATTERN waits for a line in a server's log.
await() {
  local deadline=$((SECONDS + 180))
  until grep -q "$2" "$dir/$1.log"; do
    sleep 0.1
    if ! is_running "$1" || ((SECONDS > deadline)); then
      tail -n 20 "$dir/$1.log" >&2
      die "$1 did not start; see $dir/$1.log"
    fi
  done
}

# start_datanode NAME ARGS...
start_datanode() {
  start "$1" "${java[@]}" -Dlog.level=INFO "$datanode" "${@:2}"
  await "$1" 'Successfully sent block report'
}

format() {
  mkdir -p "$dir/data/edits"
  run_tool "$namenode" -D dfs.ha.namenode.id=nn1 -format -nonInteractive >"$dir/format.log" 2>&1 ||
    die "the NameNode could not be formatted; see $dir/format.log"
  if [[ -n ${HDFS_HA:-} ]]; then cp -R "$dir/data/nn1" "$dir/data/nn2"; fi
}

up() {
  local name n namenodes=(nn1) url=hdfs://127.0.0.1:$port datanodes=${HDFS_DATANODES:-1}
  [[ $datanodes == [123] ]] || usage
  if [[ -n ${HDFS_HA:-} ]]; then namenodes=(nn1 nn2) url=hdfs://$service; fi
  for name in kdc nn1 nn2 datanode{,2,3}; do
    if is_running "$name"; then die "a cluster is running in $dir; stop it with: cluster.sh down $dir"; fi
  done
  command -v java >/dev/null || die "Java is missing; on Debian: apt-get install default-jre-headless maven"
  [[ -z ${HDFS_KERBEROS:-} ]] || hash krb5kdc kadmin.local >/dev/null ||
    die "MIT Kerberos is missing; on Debian: apt-get install krb5-kdc krb5-admin-server"
  fetch_jars
  configure
  trap down EXIT
  if [[ -n ${HDFS_KERBEROS:-} ]]; then start_kdc; fi
  [[ -d $dir/data/nn1/current ]] || format
  for name in "${namenodes[@]}"; do
    start "$name" "${java[@]}" -Dlog.level=INFO "$namenode" -D "dfs.ha.namenode.id=$name"
    await "$name" 'RPC up at'
  done
  if [[ -n ${HDFS_HA:-} ]]; then run_tool "$tools.DFSHAAdmin" -transitionToActive nn1 >&2; fi
  start_datanode datanode
  for ((n = 2; n <= datanodes; n++)); do
    start_datanode "datanode$n" -D dfs.datanode.address=127.0.0.1:0 -D "dfs.datanode.data.dir=$dir/data/datanode$n"
  done
  await nn1 'Leaving safe mode'
  await nn1 'processReport.*from storage'
  trap - EXIT
  echo "$url"
}

down() {
  local name
  for name in datanode{,2,3} nn2 nn1 kdc; do stop "$name"; done
}

# find_roles sets "active" and "standby".
find_roles() {
  is_running nn1 && is_running nn2 || die "two NameNodes must be running; start the cluster with HDFS_HA=1"
  active=nn2 standby=nn1
  if [[ $(run_tool "$tools.DFSHAAdmin" -getServiceState nn1) == active ]]; then active=nn1 standby=nn2; fi
}

(($# >= 2)) || usage
action=$1
if [[ $action == up ]]; then
  [[ $# == 3 && $3 =~ ^[1-9][0-9]*$ ]] || usage
  port=$3
  mkdir -p "$2"
elif [[ ! -f $2/env ]]; then
  [[ $action == down ]] || die "there is no cluster in $2; start one with: cluster.sh up $2 PORT"
  exit 0
fi
dir=$(cd "$2" && pwd -P)
shift 2
java=(
  java -Xmx512m -XX:+UseSerialGC -XX:TieredStopAtLevel=1 -Djava.net.preferIPv4Stack=true
  "-Djava.security.krb5.conf=$dir/kdc/krb5.conf" "-Djdk.net.hosts.file=$dir/hosts"
  "-Djava.io.tmpdir=$dir" -cp "$dir/conf:$dir/jars/*"
)

case $action in
  up) up ;;
  down) down ;;
  restart-datanode)
    stop datanode
    start_datanode datanode "$@"
    ;;
  failover)
    find_roles
    run_tool "$tools.DFSHAAdmin" -failover "$active" "$standby"
    ;;
  kill-namenode)
    find_roles
    stop "$active"
    run_tool "$tools.DFSHAAdmin" -transitionToActive --forceactive "$standby"
    ;;
  dfs) run_tool org.apache.hadoop.fs.FsShell "$@" ;;
  dfsadmin) run_tool "$tools.DFSAdmin" "$@" ;;
  ec) run_tool "$tools.ECAdmin" "$@" ;;
  fsck) run_tool "$tools.DFSck" "$@" ;;
  *) usage ;;
esac
