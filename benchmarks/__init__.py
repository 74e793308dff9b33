"""Speed and memory, side by side with baselines. Run `python -m benchmarks --help`."""
