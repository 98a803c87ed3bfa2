# shellcheck shell=bash
# ./dev fuzz. A target's corpus grows from run to run, in the build folder.

: "${root:?}"
readonly fuzz_build=$root/build-fuzz

# Each line of a target's seeds is one input, with printf's escapes.
fuzz_one() {
  local target=$1 seconds=$2 corpus=$fuzz_build/corpus/$1 log=$fuzz_build/$1.log line number=0
  mkdir -p "$corpus"
  while IFS= read -r line; do
    number=$((number + 1))
    printf '%b' "$line" >"$corpus/seed-$number"
  done <"$root/test/fuzz/seeds/$target"
  if FUZZ_TARGET=$target UBSAN_OPTIONS=halt_on_error=1:print_stacktrace=1 "$fuzz_build/fuzz" "$corpus" \
    -max_total_time="$seconds" -timeout=10 -artifact_prefix="$fuzz_build/$target-" >"$log" 2>&1; then
    echo "$target: $(tail -n 1 "$log"), no finding"
  else
    tail -n 40 "$log"
    echo "$target: a finding. To repeat it: FUZZ_TARGET=$target $fuzz_build/fuzz FILE"
    return 1
  fi
}

fuzz() {
  local seconds=600 target targets status=0
  if [[ ${1:-} == --seconds ]]; then
    [[ ${2:-} =~ ^[1-9][0-9]*$ ]] || misuse "--seconds takes a number above zero"
    seconds=$2
    shift 2
  fi
  targets=("$@")
  (($#)) || mapfile -t targets < <(ls "$root/test/fuzz/seeds")
  for target in "${targets[@]}"; do
    [[ -f $root/test/fuzz/seeds/$target ]] || misuse "unknown fuzz target: $target"
  done
  need_test_toolchain
  apt_install clang-22 libclang-rt-22-dev
  compiler=clang++-22 configure "$fuzz_build" -Dfuzz=true -Doptimization=1 -Db_sanitize=address,undefined -Db_lundef=false \
    -Dcpp_args="-fsanitize=fuzzer-no-link -gline-tables-only"
  quietly ninja -C "$fuzz_build" -j "$(nproc)" fuzz
  for target in "${targets[@]}"; do fuzz_one "$target" "$seconds" || status=1; done
  return "$status"
}
