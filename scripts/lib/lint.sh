# shellcheck shell=bash
# The checks of ./dev lint.

: "${root:?}"
readonly lint_build=$root/build-lint

sources() { find include daemon scripts test -type f \( -false "$@" \) | sort; }

lint_format() {
  apt_install clang-format-19
  sources -o -name '*.[ch]pp' | xargs clang-format-19 --dry-run --Werror
}

lint_layers() { python3 scripts/check_layers.py include/sandboxclaim; }

lint_shell() {
  apt_install shellcheck
  sources -o -name '*.sh' | xargs shellcheck --external-sources dev .ci/run scripts/cluster
}

lint_python() {
  apt_install flake8 mypy python3-typeshed
  /usr/bin/python3 -m flake8 scripts test && /usr/bin/python3 -m mypy scripts test/bench
}

lint_chart() {
  need_kubernetes
  helm lint --strict --quiet manifests/chart
}

lint_tidy() {
  need_test_toolchain
  apt_install clang-tidy-19
  # Clang cannot read the headers that g++ precompiles.
  configure "$lint_build" -Dtests=true -Dbuildtype=debug -Db_pch=false
  ninja -C "$lint_build" build.ninja >/dev/null
  # Headers are checked through the files that include them. The largest files go first, to keep every core busy.
  sources -o -name '*.cpp' | xargs ls -S | xargs -P "$(nproc)" -n 1 clang-tidy-19 --quiet -p "$lint_build" 2>&1 |
    sed '/^[0-9]* warnings\? generated\.$/d'
}

run_lint() {
  local checks=("$@") check failures=()
  (($#)) || checks=(format layers shell python chart tidy)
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
