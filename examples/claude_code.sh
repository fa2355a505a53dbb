#!/bin/sh
# Feeds breaker-hook the events of a Claude Code session that runs one failing command again and again.
set -eu

hook() {
    printf '{"session_id": "example-%s", "hook_event_name": "%s", "tool_use_id": "toolu_%s",
             "tool_name": "Bash", "tool_input": {"command": "npm test"}%s}' "$$" "$1" "$call" "${2:-}" | breaker-hook
}

for call in $(seq 50); do
    answer=$(hook PreToolUse)
    case $answer in *'"deny"'*) echo "Stopped: $answer"; exit ;; esac
    hook PostToolUseFailure ', "error": "Exit code 127: npm: command not found"' >/dev/null
done
