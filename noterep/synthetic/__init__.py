"""The generated hospital behind the demo and the benchmarks."""
