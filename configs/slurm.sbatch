#!/bin/bash
# One run on Slurm. Activate an environment with this project's `cluster` extra that every node can see, then:
#
#   sbatch configs/slurm.sbatch swebench-verified --out /shared/runs/verified
#
# The arguments are those of `parsimony run`. If the time runs out, submit it again: finished rows are kept.
# Nodes are exclusive because `ray symmetric-run` ends every Ray process of yours on them.
#SBATCH --job-name=parsimony
#SBATCH --nodes=4
#SBATCH --ntasks-per-node=1
#SBATCH --cpus-per-task=8
#SBATCH --mem-per-cpu=2G
#SBATCH --exclusive
#SBATCH --time=02:00:00
set -euo pipefail

nodes=$(scontrol show hostnames "$SLURM_JOB_NODELIST")
address="${nodes%%$'\n'*}:6379"

# Without a token, anyone who can reach these nodes could run code on them.
RAY_AUTH_TOKEN=$(python -c 'import secrets; print(secrets.token_hex(32))')
export RAY_AUTH_TOKEN RAY_AUTH_MODE=token RAY_USAGE_STATS_ENABLED=0
export RAY_SYMMETRIC_RUN_CLUSTER_WAIT_TIMEOUT=300  # Python starts slowly from a shared file system

# Each node keeps its clones on its own disk. The parser stays where `parsimony setup typescript` put it.
parser=$(python -c 'from parsimony.languages.typescript.package import Location; print(Location(None, None).cached)')
export PARSIMONY_TYPESCRIPT="${PARSIMONY_TYPESCRIPT:-$parser}" PARSIMONY_CACHE="${TMPDIR:-/tmp}/parsimony-$UID"

# `ray symmetric-run` exits with 0 when Ray fails to start, so the run itself leaves word that it succeeded.
succeeded="$PWD/.parsimony-$SLURM_JOB_ID"
# shellcheck disable=SC2016  # the inner shell expands these
srun --cpus-per-task="$SLURM_CPUS_PER_TASK" \
  ray symmetric-run --address "$address" --min-nodes "$SLURM_JOB_NUM_NODES" --num-cpus="$SLURM_CPUS_PER_TASK" \
  -- bash -c 'parsimony run "$@" && touch "$0"' "$succeeded" "$@" --address "$address" || true
rm "$succeeded" 2>/dev/null || { echo "The run did not succeed: see above." >&2; exit 1; }
