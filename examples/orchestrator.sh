#!/bin/sh
# Summarises three topics, asks before publishing, and publishes. Kill it at any moment and start it again:
# it carries on, and work that completed is not done twice. It needs `runlog` on the PATH (`npm link`).
#
#   sh examples/orchestrator.sh
#   runlog approval decide publish granted --run shell-digest     # in another terminal
set -eu
export RUNLOG_RUN=shell-digest

# The first time this starts the run. After a crash it takes the run over.
runlog run start "$RUNLOG_RUN" --resume --owner-pid $$

for topic in builds reviews incidents; do
  # What follows -- stands in for an agent.
  runlog dispatch run "$topic" -- sh -c 'echo "summarising $0"; sleep "${WORK_SECONDS:-1}"' "$topic"
done

runlog approval request publish --question "Publish the digest?"
echo "waiting for: runlog approval decide publish granted --run $RUNLOG_RUN"

if runlog approval wait publish; then
  runlog dispatch run publish -- echo published
  runlog run finish "$RUNLOG_RUN"
else
  runlog run finish "$RUNLOG_RUN" --status cancelled
fi
