"""`make bench`: Kubehand beside real kubectl, and under load. docs/results.md has the method and the figures."""
