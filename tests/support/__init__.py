"""What the tests and the benchmarks share: stories as events, their forms in each format, a broker and a daemon."""
