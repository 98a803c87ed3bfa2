# shellcheck shell=bash
# The checks of ./dev lint.

: "${root:?}"
readonly lint_build=$root/build-lint

sources() { find -- */ -path 'build*' -prune -o -type f \( -false "$@" \) -print | sort; }

lint_format() {
  apt_install clang-format-22
  sources -o -name '*.[ch]pp' | xargs clang-format-22 --dry-run --Werror
}

lint_layers() { need_python && python3 scripts/check_layers.py include/sandboxclaim; }

lint_shell() {
  apt_install shellcheck
  sources -o -name '*.sh' | xargs shellcheck --external-sources dev .ci/run scripts/cluster
}

lint_python() {
  need_python_tools
  flake8 scripts test && mypy scripts test/bench test/soak
}

lint_chart() {
  need_kubernetes
  helm lint --strict --quiet manifests/chart
}

# Takes a name and source files. Clang's analyzer looks into the files that a "UnifiedSource" includes.
write_unit() {
  printf '#include "%s"  // NOLINT(bugprone-suspicious-include)\n' "${@:2}" >"$lint_build/UnifiedSource-$1.cpp"
}

# Takes a unit's name, and files that each have a main.
add_programs() {
  local file number=0
  for file in "${@:2}"; do
    printf '#define main main_%d  // NOLINT(misc-use-internal-linkage)\n' $((++number))
    printf '#include "%s"  // NOLINT(bugprone-suspicious-include)\n#undef main\n' "$file"
  done >>"$lint_build/UnifiedSource-$1.cpp"
}

# Most of clang-tidy's time goes into other people's headers, so it reads our files as a few large units.
lint_tidy() {
  local files flags
  need_test_toolchain
  apt_install clang-tidy-22
  rm -rf "$lint_build" && mkdir "$lint_build"
  mapfile -t files < <(find daemon -name '*.cpp' | sort) && write_unit daemon "${files[@]}"
  mapfile -t files < <(find test/daemon test/fuzz test/soak -name '*.cpp' | sort) && write_unit daemon-tests "${files[@]}"
  mapfile -t files < <(find test -name '*.cpp' | grep -Ev '^test/(daemon|fuzz|package|soak)/' | sort) && write_unit library-tests "${files[@]}"
  mapfile -t files < <(find examples test/package -name '*.cpp' | sort) && add_programs library-tests "${files[@]}"
  # A tenth of the analyzer's usual budget for each function. With all of it, it would take most of the time of CI.
  flags=(-Xclang -analyzer-config -Xclang max-nodes=22500)
  # Clang reports what Beast and RapidCheck use. g++ reports only ours.
  flags+=(-Wno-deprecated-declarations)
  printf '%s\0' "$lint_build"/*.cpp | xargs -0 -P "$(nproc)" -I{} clang-tidy-22 --quiet {} -- -std=c++23 -I. -Iinclude \
    -Idaemon -Idaemon/embed/include -D_FILE_OFFSET_BITS=64 '-DSANDBOXCLAIM_VERSION=""' '-DSOURCE_ROOT=""' "${flags[@]}" 2>&1 |
    sed '/^[0-9]* warnings\? generated\.$/d'
}

run_lint() {
  local checks=("$@") check failures=()
  (($#)) || checks=(format layers shell python clients chart tidy)
  for check in "${checks[@]}"; do
    declare -F "lint_$check" >/dev/null || misuse "unknown check: $check"
  done
  for check in "${checks[@]}"; do
    echo "== $check"
    ("lint_$check") || failures+=("$check")
  done
  ((${#failures[@]} == 0)) || fail "lint found faults: ${failures[*]}"
  echo "Lint found nothing."
}
