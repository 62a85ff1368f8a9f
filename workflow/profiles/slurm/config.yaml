# Each shard is one Slurm job. Add `slurm_partition` and `slurm_account` to the resources if your cluster needs them.
executor: slurm
jobs: 100
# A shard that runs out of time is submitted again, and resumes.
retries: 2
latency-wait: 60
default-resources:
  runtime: 240
  mem_mb: 2000
