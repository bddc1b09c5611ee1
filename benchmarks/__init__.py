"""`python -m benchmarks`: each feature, timed beside its baseline in one run."""
