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
  SANDBOXCLAIM_PEER="${SANDBOXCLAIM_PEER:-}" SANDBOXCLAIM_PEER_CRDS="${SANDBOXCLAIM_PEER_CRDS:-}"
  SANDBOXCLAIM_BINARY="$test_build/sandboxclaim" python3 -m pytest -p no:cacheprovider)

configure_for_test() {
  need_test_toolchain
  configure "$test_build" -Dtests=true -Dwerror=true -Doptimization=0 -Db_sanitize=address,undefined -Db_lundef=false \
    -Dcpp_args=-g1
}

# Builds one executable with the sanitizers, and leaves its path in `executable`.
build_for_test() {
  configure_for_test
  executable=$(meson introspect "$test_build" --targets | python3 -c 'import json, sys
print(*(target["filename"][0] for target in json.load(sys.stdin) if target["name"] == sys.argv[1] and target["type"] == "executable"))' "$1")
  [[ -n $executable ]] || fail "the build has no executable named $1"
  [[ -n ${all_is_built:-} ]] || ninja -C "$test_build" -j "$(nproc)" "${executable#"$test_build/"}" || fail "$1 does not build"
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
  need_proxy_clients
  "${pytest[@]}" test/offline
}

test_cluster() {
  build_for_test daemon_tests
  build_for_test sandboxclaim
  need_real_pods
  need_resolver
  need_client_tools
  pack_for_test
  on_new_cluster node "${pytest[@]}" --maxfail=10 --ignore test/cluster/deployed test/cluster
}

test_deployed() {
  build_for_test sandboxclaim
  need_real_pods
  need_cluster_services
  need_proxy_clients
  quietly nice "$root/dev" image
  on_new_cluster node "${pytest[@]}" --maxfail=3 test/cluster/deployed
}

test_demo() {
  quietly "$root/dev" build
  build_for_test sandboxclaim
  need_real_pods
  as_root "${pytest[@]}" --capture=no test/demo
}

run_stages() {
  local stage
  for stage; do
    case $stage in
    library | daemon) tally "$stage" run_doctest "${stage}_tests" ;;
    *) tally "$stage" "test_$stage" ;;
    esac
  done
}

# Beforehand, so that no lane installs while the other runs.
install_for_lanes() {
  need_real_pods && need_client_tools && need_cluster_services && need_proxy_clients &&
    need_package_tools && apt_install ca-certificates umoci
}

run_lane() {
  run_stages "$@"
  print_tally
}

# Takes a folder for the second lane's output. A pipeline, since a job in the background would not get Ctrl-C.
run_lanes() {
  if run_lane library daemon offline scripts deployed demo >"$1/log" 2>&1; then touch "$1/passed"; fi |
    run_lane package cluster
}

report_second_lane() { cat "$1/log" && [[ -e $1/passed ]]; }

# The stages spend most of their time waiting for pods, so they run in two lanes.
run_all_stages() {
  local folder
  # All at once keeps every core busy. What does not build or install fails in its own stage.
  if ! (configure_for_test && ninja -C "$test_build" -j "$(nproc)" -k 0 >/dev/null && install_for_lanes); then
    run_stages library daemon offline package scripts cluster deployed demo
    return
  fi
  all_is_built=yes
  folder=$(mktemp -d)
  tally "first lane" run_lanes "$folder"
  tally "second lane" report_second_lane "$folder"
  rm -r "$folder"
}

run_test() {
  local stage
  for stage; do
    [[ $stage =~ ^(library|daemon|offline|package|scripts|cluster|deployed|demo|compilers)$ ]] || misuse "unknown stage: $stage"
  done
  # Here, so that no stage asks for a password again.
  can_be_root || true
  if (($#)); then run_stages "$@"; else run_all_stages; fi
  print_tally
}
