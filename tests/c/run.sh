#!/usr/bin/env bash
# Runs the test programs named, through $EMULATOR if that is set, and adds up their cases.
set -u
read -ra emulator <<<"${EMULATOR:-}"
passed=0 failed=0 skipped=0

count() { grep -c "^$1 " <<<"$output"; }

for program in "$@"; do
  output=$("${emulator[@]}" "$program" 2>&1)
  status=$?
  if (($(count FAILED) == 0 && (status != 0 || $(count passed) + $(count skipped) == 0))); then
    output+=$'\n'"FAILED outside its cases, or ran none (exit status $status)"
  fi
  echo "${program##*/}: $(count passed) of $(count '\(passed\|skipped\|FAILED\)')"
  grep -v '^passed ' <<<"$output" | sed 's/^/    /'
  ((passed += $(count passed), failed += $(count FAILED), skipped += $(count skipped)))
done

summary="$passed passed, $failed failed"
((skipped == 0)) || summary+=", $skipped skipped"
echo "$summary"
((failed == 0 && passed > 0))
