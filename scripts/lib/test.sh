# shellcheck shell=bash
# The stages of ./dev test.

: "${root:?}"
# shellcheck source=scripts/lib/tally.sh
source "$root/scripts/lib/tally.sh"
# shellcheck source=scripts/lib/clients.sh
source "$root/scripts/lib/clients.sh"
# shellcheck source=scripts/lib/image.sh
source "$root/scripts/lib/image.sh"
# shellcheck source=scripts/lib/package.sh
source "$root/scripts/lib/package.sh"

readonly test_build=$root/build-test
readonly sanitizers=(env "ASAN_OPTIONS=detect_stack_use_after_return=1" "UBSAN_OPTIONS=halt_on_error=1:print_stacktrace=1")
readonly pytest=("${sanitizers[@]}" PYTEST_ADDOPTS="${PYTEST_ADDOPTS:-}"
  SANDBOXCLAIM_BINARY="$test_build/sandboxclaim" /usr/bin/python3 -m pytest -p no:cacheprovider)

configure_for_test() {
  need_test_toolchain
  configure "$test_build" -Dtests=true -Dwerror=true -Dbuildtype=debug -Db_sanitize=address,undefined -Db_lundef=false \
    -Dcpp_args=-g1
}

# Builds one executable with the sanitizers, and leaves its path in `executable`.
build_for_test() {
  configure_for_test
  executable=$(meson introspect "$test_build" --targets | python3 -c 'import json, sys
print(*(target["filename"][0] for target in json.load(sys.stdin) if target["name"] == sys.argv[1] and target["type"] == "executable"))' "$1")
  [[ -n $executable ]] || fail "the build has no executable named $1"
  ninja -C "$test_build" -j "$(nproc)" "${executable#"$test_build/"}" || fail "$1 does not build"
}

need_real_pods() {
  can_be_root || fail "this stage runs real pods, which needs root"
  need_node
}

run_doctest() {
  build_for_test "$1"
  "${sanitizers[@]}" "$executable" --no-colors
}

test_scripts() {
  need_test_toolchain
  need_real_pods
  as_root "${pytest[@]}" test/scripts
}

test_offline() {
  build_for_test sandboxclaim
  need_kubernetes
  "${pytest[@]}" test/offline
}

test_cluster() {
  build_for_test daemon_tests
  build_for_test sandboxclaim
  need_real_pods
  need_client_tools
  pack_for_test
  on_new_cluster node "${pytest[@]}" --maxfail=10 --ignore test/cluster/deployed test/cluster
}

test_deployed() {
  build_for_test sandboxclaim
  need_real_pods
  apt_install skopeo
  conda_install services coredns=1.8.4 prometheus=2.34.0
  # With its usual quarantine, the sanitizer would not fit the chart's memory limit.
  pack_image "$test_build" --config.env ASAN_OPTIONS=quarantine_size_mb=4 --config.env UBSAN_OPTIONS=halt_on_error=1
  PATH=$PATH:$SANDBOXCLAIM_CACHE/services/bin on_new_cluster node "${pytest[@]}" --maxfail=3 test/cluster/deployed
}

test_demo() {
  build_for_test sandboxclaim
  need_real_pods
  as_root "${pytest[@]}" --capture=no test/demo
}

run_test() {
  local stages=("$@") stage
  (($#)) || stages=(library daemon offline package scripts cluster deployed demo)
  for stage in "${stages[@]}"; do
    [[ $stage =~ ^(library|daemon|offline|package|scripts|cluster|deployed|demo|compilers)$ ]] || misuse "unknown stage: $stage"
  done
  # Here, so that no stage asks for a password again.
  can_be_root || true
  # All at once keeps every core busy. What does not build fails in its own stage.
  (($#)) || (configure_for_test && ninja -C "$test_build" -j "$(nproc)" -k 0 >/dev/null) || true
  for stage in "${stages[@]}"; do
    case $stage in
    library | daemon) tally "$stage" run_doctest "${stage}_tests" ;;
    *) tally "$stage" "test_$stage" ;;
    esac
  done
  print_tally
}
