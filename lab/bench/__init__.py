"""`make bench`: Kubehand beside real kubectl, and under load. docs/benchmarks.md has the method and the figures."""
