#!/bin/sh
# Any command can be supervised. This one ignores SIGTERM, so it gets SIGKILL when its grace period is over.
# A kill of the agent "nightly" ends it in the same way.
breaker-run --agent nightly --timeout 1s --grace 0.5s -- sh -c 'trap "" TERM; echo Working; sleep 600'
echo "Stopped: exit status $?"
