#!/usr/bin/env bash
# Qualifies every node of the job at once, and merges their reports into OUT.
#
#   sbatch --nodes 16 --gpus-per-node 8 qualify.sbatch OUT --level standard --expect-devices 8
#
# The arguments after OUT go to `dnncheck qualify`. OUT is on a file system that the nodes share,
# and the programs are on the PATH.
#SBATCH --job-name dnnbench-qualify
#SBATCH --exclusive
#SBATCH --ntasks-per-node 1
#SBATCH --no-requeue
# A node that dies must be reported, and must not end the others' work.
#SBATCH --no-kill
set -euo pipefail

out=${1:?give the directory for the evidence}
shift
mkdir -p "$out"
# An earlier report must not stand in for a node that stays silent.
mkdir "$out/nodes"

# shellcheck disable=SC2016
srun --no-kill --kill-on-bad-exit=0 --wait=0 --cpu-bind=none --output "$out/%N.log" \
  sh -c 'exec dnncheck qualify --dir "$0/nodes/$SLURMD_NODENAME" "$@"' "$out" "$@" || true

exec dnnbench report "$out"/nodes/* --expect-nodes "$(scontrol show hostnames | paste -sd,)" \
  --json "$out/report.json" --html "$out/report.html" --junit "$out/junit.xml"
