"""Times the whole `parsimony run` on two workers, Ray's start included and the clones cached, against the yardstick."""

import statistics
import tempfile

from bench_measure import load_jobs, time_yardstick
from timing import benchmark_parser, repository_flags, time_command

ROUNDS = 3


def main() -> None:
    options = benchmark_parser(__doc__).parse_args()
    tasks = load_jobs(options.config, options.repo_url, options.cache)
    yardstick = sum(time_yardstick([job for job in jobs if job.measure().status == "measured"]) for jobs in tasks)
    seconds = []
    for _ in range(1 + ROUNDS):  # the first also fetches what the reference patches need
        with tempfile.TemporaryDirectory() as out:
            timing = time_command("run", options.config, "--out", out, "--workers", 2, *repository_flags(options))
            seconds.append(timing.seconds)
    median = statistics.median(seconds[1:])
    print(f"yardstick {yardstick:.1f} s; command {', '.join(f'{taken:.1f}' for taken in seconds[1:])} s")
    print(f"the median is {median / yardstick:.3f} of the yardstick")


if __name__ == "__main__":
    main()
