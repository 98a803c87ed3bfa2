# shellcheck shell=bash
# Installs what a ./dev command lacks: from apt where root is to be had, otherwise from conda-forge into the cache.

readonly kubernetes_version=1.34.3 helm_version=4.2.0 etcd_version=3.4.16
readonly gcc_version=16 python_version=3.15 go_version=1.27 cmake_version=4.4
readonly kube_router=github.com/cloudnativelabs/kube-router/v2@v2.10.0

# Debian 12 defaults to Boost 1.74, which is too old.
boost_version=
! grep -qsx VERSION_CODENAME=bookworm /etc/os-release || boost_version=1.81
readonly apt_toolchain=(ninja-build pkg-config ccache mold libboost{,-json,-url}"$boost_version"-dev
  libssl-dev libfmt-dev libyaml-cpp-dev libcli11-dev libjose-dev libjansson-dev libmimalloc-dev zlib1g-dev
  prometheus-cpp-dev libpsl-dev)

has() { command -v "$1" >/dev/null; }

# Asks for a password only on a terminal, and only once.
can_be_root() {
  if [[ -z ${root_answer:-} ]]; then
    root_answer=no
    if ((EUID == 0)) || sudo -n true 2>/dev/null ||
      { [[ -t 0 ]] && has sudo && sudo -v -p "[sudo] password for %p, to install packages and run real pods: "; }; then
      root_answer=yes
    fi
  fi
  [[ $root_answer == yes ]]
}

as_root() {
  if ((EUID == 0)); then
    "$@"
  else
    sudo env PATH="$PATH" SANDBOXCLAIM_CACHE="$SANDBOXCLAIM_CACHE" PYTHONDONTWRITEBYTECODE=1 "$@"
  fi
}

# Shows an installer's output only if it fails.
quietly() {
  local output
  output=$("$@" 2>&1 </dev/null) || fail "\`$*\` failed:"$'\n'"$(tail -n 25 <<<"$output")"
}

has_package() { [[ $(dpkg-query -W -f '${db:Status-Status}' "$1" 2>/dev/null) == installed ]]; }

missing_packages() {
  local package
  for package; do has_package "$package" || echo "$package"; done
}

# One unreachable source fails the update, and the install may not need that source.
refresh_apt() {
  [[ -n ${apt_is_fresh:-} ]] || as_root apt-get update >/dev/null 2>&1 || true
  apt_is_fresh=yes
}

apt_install() {
  local missing
  mapfile -t missing < <(missing_packages "$@")
  ((${#missing[@]})) || return 0
  has apt-get || fail "this command installs with apt, which this system lacks. It needs: ${missing[*]}"
  can_be_root || fail "run this as root, or install first: apt-get install ${missing[*]}"
  echo "Installing from apt: ${missing[*]}"
  mkdir -p "$SANDBOXCLAIM_CACHE"
  {
    # Another ./dev command may be installing too.
    flock 9
    refresh_apt
    quietly as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends --no-remove "${missing[@]}" 9>&-
  } 9>"$SANDBOXCLAIM_CACHE/apt.lock"
}

# Takes PROGRAM:PACKAGE pairs, for programs that other packages provide too: Docker brings its own containerd.
apt_install_programs() {
  local pair packages=()
  for pair; do has "${pair%:*}" || packages+=("${pair#*:}"); done
  apt_install "${packages[@]}"
}

conda_install() {
  local name=$1 prefix=$SANDBOXCLAIM_CACHE/$1
  shift
  # Written last, so an interrupted install or a changed pin installs again.
  ! grep -qsxF "$*" "$prefix/installed" || return 0
  has micromamba || fail "micromamba is needed to install $name from conda-forge, and is not on PATH.
It is one file and needs no root: https://mamba.readthedocs.io/en/latest/installation/micromamba-installation.html"
  echo "Installing from conda-forge into $prefix: $*"
  rm -rf "$prefix"
  quietly micromamba create -y -p "$prefix" --override-channels -c conda-forge "$@"
  echo "$*" >"$prefix/installed"
}

# Takes the oldest version that will do, and a command that prints the one that is here.
has_version() {
  [[ $("${@:2}" 2>/dev/null) =~ [0-9]+(\.[0-9]+)* ]] && printf '%s\n' "$1" "${BASH_REMATCH[0]}" | sort --version-sort --check=quiet
}

need_python() {
  has_version "$python_version" python3 --version || conda_install python python="$python_version" pip
  hash -r
}

# Takes a name, and a file that pins every package.
venv_install() {
  local venv=$SANDBOXCLAIM_CACHE/venvs/$1
  mkdir -p "${venv%/*}"
  {
    flock 9
    # Copied last, so an interrupted install or a changed pin installs again.
    ! cmp -s "$2" "$venv/installed" || return 0
    echo "Installing from PyPI into $venv: ${2#"${root:?}/"}"
    rm -rf "$venv" && hash -r
    quietly python3 -m venv "$venv"
    quietly "$venv/bin/python" -m pip install --no-deps --requirement "$2"
    cp "$2" "$venv/installed"
  } 9>"$venv.lock"
  hash -r
}

need_python_tools() {
  need_python
  venv_install tools "$root/scripts/requirements/tools.txt"
}

# Debian 12's is too old for C++23.
need_meson() {
  venv_install build "$root/scripts/requirements/build.txt"
  mkdir -p "$SANDBOXCLAIM_CACHE/bin"
  [[ -L $SANDBOXCLAIM_CACHE/bin/meson ]] || ln -sf ../venvs/build/bin/meson "$SANDBOXCLAIM_CACHE/bin/"
}

need_cmake() {
  has_version "$cmake_version" cmake --version && return
  conda_install cmake cmake="$cmake_version"
  PATH=$SANDBOXCLAIM_CACHE/cmake/bin:$PATH
}

need_kubernetes() {
  conda_install kubernetes kubernetes-{server,node,client}="$kubernetes_version" kubernetes-helm="$helm_version"
}

need_control_plane() {
  need_kubernetes
  # Not from apt, whose package starts a system service.
  conda_install etcd etcd="$etcd_version"
  apt_install_programs openssl:openssl unshare:util-linux
  need_python
}

need_go() {
  has_version "$go_version" go env GOVERSION && return
  conda_install go go-nocgo="$go_version"
  PATH=$SANDBOXCLAIM_CACHE/go/bin:$PATH
}

need_kube_router() {
  local binary=$SANDBOXCLAIM_CACHE/bin/kube-router source
  ! grep -qsxF "$kube_router" "$binary.installed" || return 0
  need_go
  echo "Building $kube_router, the NetworkPolicy enforcer (a few minutes, once)"
  # `go install` refuses this module for its replace directives.
  quietly go -C / mod download "$kube_router"
  source=$(go env GOMODCACHE)/$kube_router
  quietly env CGO_ENABLED=0 GOTOOLCHAIN=auto go -C "$source" build -o "$binary" ./cmd/kube-router
  echo "$kube_router" >"$binary.installed"
}

need_node() {
  need_control_plane
  apt_install_programs containerd:containerd runc:runc ip:iproute2 iptables:iptables nft:nftables ipset:ipset \
    conntrack:conntrack modprobe:kmod jq:jq curl:curl /usr/lib/cni/bridge:containernetworking-plugins
  need_static_busybox
  need_kube_router
}

# Takes a folder and Debian packages to unpack into it, which needs no root.
apt_unpack() {
  local folder=$1
  shift
  echo "Unpacking from apt into $folder: $*"
  rm -rf "$folder" && mkdir -p "$folder"/{lists/partial,cache}
  local own_lists=(-o "Dir::State::Lists=$folder/lists" -o "Dir::Cache=$folder/cache")
  apt-get "${own_lists[@]}" update >/dev/null 2>&1 || true
  quietly env --chdir="$folder" apt-get "${own_lists[@]}" download "$@"
  find "$folder" -maxdepth 1 -name '*.deb' -exec dpkg-deb --extract {} "$folder/partial" \; -delete
  rm -r "$folder"/{lists,cache}
  mv "$folder/partial" "$folder/files"
}

# Not installed, because it would replace the busybox that builds the host's initramfs.
need_static_busybox() {
  local folder=$SANDBOXCLAIM_CACHE/busybox
  [[ ! -x $folder/busybox ]] || return 0
  has apt-get || fail "real pods need Debian or Ubuntu; try: ./dev demo --simulated"
  apt_unpack "$folder" busybox-static
  find "$folder/files" -type f -path '*/bin/busybox' -exec mv {} "$folder/busybox" \;
}

need_resolver() {
  conda_install coredns coredns=1.8.4
  PATH=$PATH:$SANDBOXCLAIM_CACHE/coredns/bin
}

# Unpacked, because both of Debian's packages start a system service.
need_cluster_services() {
  local folder=$SANDBOXCLAIM_CACHE/services
  apt_install skopeo
  need_resolver
  [[ -x $folder/files/usr/bin/promtool ]] || apt_unpack "$folder" prometheus docker-registry
  PATH=$PATH:$folder/files/usr/bin
}

need_proxy_clients() {
  apt_install_programs curl:curl git:git openssl:openssl
  need_python_tools
}

# Unpacked, because squid's package starts a system service.
need_peer_proxies() {
  local folder=$SANDBOXCLAIM_CACHE/proxies
  [[ -x $folder/files/usr/bin/tinyproxy ]] ||
    apt_unpack "$folder" tinyproxy-bin squid squid-langpack lib{ecap3,ltdl7,tdb1,netfilter-conntrack3,nfnetlink0,mnl0}
}

# conda-forge has no libjose, so Debian's joins the toolchain.
add_jose() {
  local prefix=$1 files=$1/jose/files/usr
  [[ ! -e $prefix/lib/pkgconfig/jose.pc ]] || return 0
  has apt-get || fail "building without root needs Debian or Ubuntu, for libjose"
  apt_unpack "$prefix/jose" libjose0 libjose-dev
  cp -a "$files/include/jose" "$prefix/include/"
  cp -a "$files"/lib/*/libjose.so* "$prefix/lib/"
  sed "s|^prefix=.*|prefix=$prefix|; s|^libdir=.*|libdir=$prefix/lib|" "$files"/lib/*/pkgconfig/jose.pc >"$prefix/lib/pkgconfig/jose.pc"
}

need_conda_toolchain() {
  local prefix=$SANDBOXCLAIM_CACHE/toolchain
  conda_install toolchain gxx="$gcc_version" meson ninja pkg-config ccache libboost-devel openssl fmt yaml-cpp cli11 jansson \
    mimalloc zlib prometheus-cpp libpsl
  add_jose "$prefix"
  export PATH=$prefix/bin:$PATH BOOST_ROOT=$prefix PKG_CONFIG_PATH=$prefix/lib/pkgconfig:$prefix/share/pkgconfig
  # mold 2.40 cannot read the linker scripts of g++ 16.
  export LDFLAGS="-Wl,-rpath,$prefix/lib" CXX_LD=bfd
}

has_compiler() { has_version "$gcc_version" g++ -dumpversion; }

# The system's compiler, with apt's libraries.
need_system_toolchain() {
  has_compiler || fail "this command needs g++ $gcc_version or later on PATH"
  apt_install "${apt_toolchain[@]}"
  need_meson
}

need_toolchain() {
  if [[ ${SANDBOXCLAIM_TOOLCHAIN:-} != conda ]] && has apt-get && has_compiler &&
    { [[ -z $(missing_packages "${apt_toolchain[@]}") ]] || can_be_root; }; then
    need_system_toolchain
  else
    need_conda_toolchain
  fi
}

need_test_toolchain() {
  need_system_toolchain
  apt_install doctest-dev librapidcheck-dev
  need_python_tools
}
