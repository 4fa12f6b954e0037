"""Scores Kubehand on published tasks, by what the cluster shows afterwards. See docs/results.md.

`catalogue` loads the tasks, `staging` sets one up, `attempts` puts it to the product or to kubectl, and `oracle` judges
the outcome. `running` keeps a `traces.Trace` of each, from which `scoring` and `report` compute every figure.
Nothing here imports the product: the command line hands it in.
"""
