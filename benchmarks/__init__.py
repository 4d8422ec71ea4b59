"""Speed and survival, measured. Run one as `python -m benchmarks.NAME`."""
