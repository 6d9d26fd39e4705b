#!/usr/bin/env bash
# Runs one of the N shards of a sweep in each task of a job array. A requeued task resumes.
#
#   job=$(sbatch --parsable --array 1-4 --gpus 1 sweep.sbatch OUT 4 dnnbench --suite deepbench)
#   sbatch --dependency "afterany:$job" --wrap "dnnbench report OUT/shard-*.json --html OUT/all.html"
#
# N is given, since an array that only repeats some tasks does not tell it. OUT is a new directory
# on a file system that the nodes share.
#SBATCH --job-name dnnbench-sweep
#SBATCH --requeue
#SBATCH --open-mode append
set -euo pipefail

out=${1:?give the directory for the reports}
count=${2:?give the number of shards}
shard=${SLURM_ARRAY_TASK_ID:?submit this with --array 1-N}
shift 2
mkdir -p "$out"
exec "$@" --shard "$shard/$count" --resume --json "$out/shard-$shard.json"
