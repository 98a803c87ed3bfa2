# shellcheck shell=bash
# Configures and starts the Kubernetes components. Everything here runs inside the cluster's namespaces.

: "${state:?}"
readonly host_ip=10.244.0.1 pod_cidr=10.244.0.0/22 service_cidr=10.96.0.0/16
readonly patience_seconds=${SANDBOXCLAIM_PATIENCE_SECONDS:-180}
declare -A component_pids=()

start() {
  "$@" >>"$state/log/$1.log" 2>&1 &
  component_pids[$1]=$!
  echo $! >"$state/log/$1.pid"
}

# As on a real node, what crashes is started again. What crashes three times is broken, and its exit is reported.
keep_running() {
  local try
  {
    for try in 1 2 3; do
      "$@" &
      echo $! >"$state/log/$1.pid"
      wait $! || echo "cluster: $1 exited with status $? on try $try"
    done
  } >>"$state/log/$1.log" 2>&1 &
  component_pids[$1]=$!
}

# A Go program that crashes names the cause first, and then prints every goroutine.
last_words() { grep -m 1 -A 12 -E '^(fatal error: |panic: |SIG[A-Z]+: |F[0-9]{4} )' "$1" || tail -n 8 "$1"; }

# The API server is killed. etcd is asked to stop, since it does not flush its log here.
restart_component() {
  local pid command signal=KILL
  [[ $1 =~ ^(etcd|kube-apiserver)$ ]] || fail "only etcd and kube-apiserver can be restarted"
  [[ $1 != etcd ]] || signal=TERM
  pid=$(<"$state/log/$1.pid")
  mapfile -d '' command <"/proc/$pid/cmdline"
  kill -"$signal" "$pid"
  await has_exited "$pid"
  start "${command[@]}" </dev/null
  await kubectl get --raw /readyz
}

# Repeats a command until it succeeds. A component that exits ends the wait at once, with its last words.
await() {
  local deadline=$((SECONDS + patience_seconds)) output name
  until output=$("$@" 2>&1); do
    for name in "${!component_pids[@]}"; do
      kill -0 "${component_pids[$name]}" 2>/dev/null || fail "$name exited:"$'\n'"$(last_words "$state/log/$name.log")"
    done
    ((SECONDS < deadline)) || fail "gave up waiting for \`$*\`: $output"
    sleep 0.2
  done
}

write_credentials() {
  local token
  openssl ecparam -name prime256v1 -genkey -noout -out "$state/tls.key"
  openssl req -x509 -key "$state/tls.key" -days 365 -subj /CN=kubernetes -out "$state/ca.crt" \
    -addext "subjectAltName=IP:127.0.0.1,IP:$host_ip,IP:10.96.0.1,DNS:kubernetes.default.svc"
  openssl genrsa -out "$state/service-accounts.key" 2048
  token=$(openssl rand -hex 16)
  echo "$token,admin,admin,system:masters" >"$state/tokens.csv"
  cat >"$KUBECONFIG" <<YAML
apiVersion: v1
kind: Config
clusters:
  - name: local
    cluster: {server: "https://127.0.0.1:6443", certificate-authority: "$state/ca.crt"}
users:
  - name: admin
    user: {token: "$token"}
contexts:
  - name: local
    context: {cluster: local, user: admin}
current-context: local
YAML
}

start_control_plane() {
  # The default rate limits would make these two the bottleneck of every benchmark.
  local client=(--kubeconfig "$KUBECONFIG" --kube-api-qps 1000 --kube-api-burst 2000 --leader-elect=false --secure-port 0)
  write_credentials
  start etcd --data-dir "$state/etcd" --unsafe-no-fsync
  start kube-apiserver --etcd-servers http://127.0.0.1:2379 --advertise-address "$host_ip" \
    --tls-cert-file "$state/ca.crt" --tls-private-key-file "$state/tls.key" \
    --token-auth-file "$state/tokens.csv" --authorization-mode Node,RBAC \
    --enable-admission-plugins OwnerReferencesPermissionEnforcement \
    --service-account-issuer https://kubernetes.default.svc \
    --service-account-key-file "$state/service-accounts.key" \
    --service-account-signing-key-file "$state/service-accounts.key" \
    --service-cluster-ip-range "$service_cidr" --kubelet-preferred-address-types InternalIP --allow-privileged \
    --disable-admission-plugins TaintNodesByCondition
  await kubectl get --raw /readyz
  # Without the lifecycle controller, a busy or simulated node is never declared dead.
  keep_running kube-controller-manager "${client[@]}" --controllers '*,-node-lifecycle-controller' \
    --service-account-private-key-file "$state/service-accounts.key" --root-ca-file "$state/ca.crt"
  keep_running kube-scheduler "${client[@]}"
  await kubectl get serviceaccount default
}

# The node's programs write to fixed paths and to kernel settings that no namespace covers. They get private ones.
shield_host() {
  local path
  mkdir "$state/private"
  for path in /proc/sys/vm/{overcommit_memory,panic_on_oom} /proc/sys/kernel/{panic,panic_on_oops,keys/root_max{keys,bytes}}; do
    cat "$path" >"$state/private/${path##*/}"
    mount --bind "$state/private/${path##*/}" "$path"
  done
  for path in /var/log /var/lib/{cni,containerd,kubelet}; do
    mkdir -p "$path" "$state/private/${path##*/}"
    mount --bind "$state/private/${path##*/}" "$path"
  done
  mount -t tmpfs tmpfs /run
}

# By ioctl, because a user without root may have no way to install `ip`.
raise_loopback() {
  python3 -c 'import fcntl, socket, struct
SIOCSIFFLAGS, IFF_UP = 0x8914, 1
fcntl.ioctl(socket.socket(), SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))'
}

prepare_node() {
  shield_host
  mount_own_cgroups
  mount --make-rshared /
  # A bridge with no address of its own borrows a pod's. When that pod goes, the others lose the host for a minute.
  ip link add cni0 address 02:00:0a:f4:00:01 up type bridge
  ip address add "$host_ip/${pod_cidr#*/}" dev cni0
  ip route add "$service_cidr" dev cni0
  echo 1 >/proc/sys/net/ipv4/ip_forward
  # Policies and Services are iptables rules, which bridged traffic meets only through this module.
  [[ -d /proc/sys/net/bridge ]] || modprobe br_netfilter
  echo 1 >/proc/sys/net/bridge/bridge-nf-call-iptables
  [[ -e /proc/sys/net/netfilter/nf_conntrack_max ]] || modprobe nf_conntrack
}

import_image() {
  local name=$1 rootfs=$2 archive architecture
  shift 2
  [[ $(<"$state/mode") == node ]] || fail "only a node cluster holds images"
  [[ -d $rootfs ]] || fail "$rootfs is not a folder"
  architecture=$(uname -m | sed 's/x86_64/amd64/; s/aarch64/arm64/')
  archive=$(mktemp -d "$state/image.XXXXXX")
  tar -C "$rootfs" -cf "$archive/layer.tar" .
  jq -n --arg architecture "$architecture" --arg digest "$(sha256sum <"$archive/layer.tar")" '{
    os: "linux", architecture: $architecture,
    config: {Env: ["PATH=/usr/local/bin:/usr/bin:/bin"], Entrypoint: $ARGS.positional},
    rootfs: {type: "layers", diff_ids: ["sha256:" + $digest[:64]]}}' --args -- "$@" >"$archive/config.json"
  jq -n --arg name "$name" '[{RepoTags: [$name], Config: "config.json", Layers: ["layer.tar"]}]' >"$archive/manifest.json"
  tar -C "$archive" -c . | ctr --namespace k8s.io images import - >/dev/null
  rm -r "$archive"
}

# Nothing provisions volumes here, so a default StorageClass gets a fixed supply of folders.
add_storage() {
  local number folder
  kubectl create -f - >/dev/null <<YAML
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata: {name: local, annotations: {storageclass.kubernetes.io/is-default-class: "true"}}
provisioner: kubernetes.io/no-provisioner
YAML
  for number in {1..20}; do
    folder=$state/volume-$number
    mkdir -m 777 "$folder"
    cat <<YAML
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: local-$number}
spec:
  storageClassName: local
  capacity: {storage: 100Gi}
  accessModes: [ReadWriteOnce, ReadWriteMany]
  hostPath: {path: "$folder"}
YAML
  done | kubectl create -f - >/dev/null
}

start_containerd() {
  local rootfs=$state/busybox
  mkdir -p "$state/cni" "$rootfs/bin"
  cat >"$state/cni/pods.conflist" <<JSON
{"cniVersion": "1.0.0", "name": "pods", "plugins": [{
  "type": "bridge", "bridge": "cni0", "isDefaultGateway": true, "hairpinMode": true,
  "ipam": {"type": "host-local", "subnet": "$pod_cidr"}}]}
JSON
  cat >"$state/containerd.toml" <<TOML
version = 2
disabled_plugins = ["io.containerd.internal.v1.opt"]
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "localhost/pause:dev"
disable_apparmor = true
restrict_oom_score_adj = true
cni = {bin_dir = "/usr/lib/cni", conf_dir = "$state/cni"}
TOML
  keep_running containerd --config "$state/containerd.toml"
  await ctr version

  install -m 755 "$SANDBOXCLAIM_CACHE/busybox/busybox" "$rootfs/bin/"
  "$rootfs/bin/busybox" --list | grep -vx busybox | xargs -I{} ln -s busybox "$rootfs/bin/{}"
  chmod 755 "$rootfs" "$rootfs/bin"
  mkdir -m 1777 "$rootfs/tmp"
  import_image localhost/busybox:dev "$rootfs"
  import_image localhost/pause:dev "$rootfs" sh -c 'trap exit TERM; sleep 2147483647 & wait'
}

start_node() {
  local node=(--kubeconfig "$KUBECONFIG" --hostname-override node) oom_score
  # Lowering the score takes a capability that root lacks in some virtual machines.
  oom_score=$(</proc/self/oom_score_adj)
  start_containerd
  cat >"$state/kubelet.yaml" <<YAML
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
containerRuntimeEndpoint: unix:///run/containerd/containerd.sock
authentication: {anonymous: {enabled: true}, webhook: {enabled: false}}
authorization: {mode: AlwaysAllow}
cgroupsPerQOS: false
enforceNodeAllocatable: []
failSwapOn: false
oomScoreAdj: $oom_score
maxPods: 250
resolvConf: ""
# Nothing answers there until someone starts a resolver.
clusterDNS: [10.96.0.10]
clusterDomain: cluster.local
volumePluginDir: /var/lib/kubelet/volume-plugins
# Imported images cannot be pulled again, and a full disk on the host is no reason to evict.
imageGCHighThresholdPercent: 100
evictionHard: {memory.available: 100Mi, nodefs.available: "0%", imagefs.available: "0%"}
YAML
  keep_running kubelet "${node[@]}" --config "$state/kubelet.yaml" --node-ip "$host_ip"
  keep_running kube-proxy "${node[@]}" --cluster-cidr "$pod_cidr" --conntrack-max-per-core 0 --oom-score-adj "$oom_score"
  await kubectl wait node/node --for condition=Ready --timeout 5s
  keep_running kube-router "${node[@]}" --service-cluster-ip-range "$service_cidr" \
    --run-firewall --run-router=false --run-service-proxy=false --enable-cni=false
  await iptables --list-rules KUBE-ROUTER-FORWARD
}
