#!/bin/sh
# Ask, act, report. Any answer but 200 to the ask, or no answer at all, ends the script.
set -eu

api() {
    curl --fail-with-body --silent --show-error --max-time 10 \
        --header "Authorization: Bearer $BREAKER_TOKEN" --data "$2" "$BREAKER_URL/api/v1/$1"
}

for try in $(seq 50); do
    id="backup-$$-$(date +%s)-$try"
    answer=$(api permits '{"id": "'"$id"'", "agent": "cron", "action": "backup", "args": "db"}') || {
        echo "Stopped: $answer"
        exit
    }
    if false; then outcome=ok; else outcome=error; fi  # Your command goes in place of `false`.
    api reports '{"id": "'"$id"'", "outcome": "'"$outcome"'"}' >/dev/null
done
