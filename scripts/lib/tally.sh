# shellcheck shell=bash
# Sums the counts of several test runners.

passed=0
failed=0
failed_stages=()

# Runs a stage and adds the counts on its runner's closing line. A stage that ends badly without
# counting a failure (a crash, a leak report), or that counts nothing at all, is one failure.
tally() {
  local name=$1 began=$SECONDS log status=0 closing stage_passed=0 stage_failed=0 count word
  shift
  echo "== $name"
  log=$(mktemp)
  "$@" 2>&1 | tee "$log" || status=$?
  closing=$(grep -aE '^(\[doctest\] test cases:|=* ?[0-9]+ (passed|failed|skipped|error))' "$log" | tail -n 1) || true
  rm "$log"
  echo "-- $name took $((SECONDS - began)) s"
  while read -r count word; do
    if [[ $word == passed ]]; then ((stage_passed += count)) || true; else ((stage_failed += count)) || true; fi
  done < <(grep -oE '[0-9]+ (passed|failed|skipped|error)' <<<"$closing")
  ((stage_failed > 0 || (status == 0 && stage_passed > 0))) || stage_failed=1
  ((stage_failed == 0)) || failed_stages+=("$name")
  passed=$((passed + stage_passed))
  failed=$((failed + stage_failed))
}

print_tally() {
  ((failed == 0)) || printf 'Failed: %s\n' "${failed_stages[@]}"
  echo "$passed passed, $failed failed"
  ((failed == 0))
}
