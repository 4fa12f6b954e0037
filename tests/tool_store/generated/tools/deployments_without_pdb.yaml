name: deployments_without_pdb
description: Lists Deployments with several replicas whose pods no PodDisruptionBudget covers.
questions:
- which deployments have no PDB?
- workloads missing a disruption budget
- what could go down during a node drain?
- replicated apps unprotected from eviction
- PDB coverage gaps
- is everything safe for a cluster upgrade?
contract:
  behaviour: One row per Deployment with spec.replicas >= min_replicas (absent means 1) whose pod template labels are selected by no PodDisruptionBudget in the same namespace. A budget with an empty selector {} selects every pod in its namespace, and one with no selector selects none. replicas is spec.replicas. If all are covered there are no rows.
  parameters:
  - name: namespace
    type: text
  - name: min_replicas
    type: integer
    description: Fewest replicas to consider.
    default: 2
  columns:
  - name: namespace
    type: text
  - name: deployment
    type: text
  - name: replicas
    type: integer
  reads:
  - deployments.apps
  - poddisruptionbudgets.policy
source: |-
  from collections import defaultdict


  def run(namespace: str, min_replicas: int) -> list[Row]:
      selectors: dict[str, list[Any]] = defaultdict(list)
      for budget in list_objects("poddisruptionbudgets.policy", namespace):
          selectors[namespace_of(budget)].append(dig(budget, "spec", "selector"))
      rows: list[Row] = []
      for deployment in list_objects("deployments.apps", namespace):
          replicas = dig(deployment, "spec", "replicas", default=1)
          labels = dig(deployment, "spec", "template", "metadata", "labels", default={})
          covered = any(selects(each, labels) for each in selectors[namespace_of(deployment)])
          if replicas >= min_replicas and not covered:
              rows.append({"namespace": namespace_of(deployment), "deployment": name_of(deployment), "replicas": replicas})
      return rows
examples:
- about: threshold, and spec rather than status
  objects:
  - {apiVersion: apps/v1, kind: Deployment, metadata: {name: two, namespace: shop}, spec: {replicas: 2, template: {metadata: {labels: {app: two}}}}, status: {replicas: 1}}
  - {apiVersion: apps/v1, kind: Deployment, metadata: {name: one, namespace: shop}, spec: {replicas: 1, template: {metadata: {labels: {app: one}}}}, status: {replicas: 3}}
  - {apiVersion: apps/v1, kind: Deployment, metadata: {name: unset, namespace: shop}, spec: {template: {metadata: {labels: {app: unset}}}}}
  - {apiVersion: apps/v1, kind: Deployment, metadata: {name: safe, namespace: shop}, spec: {replicas: 3, template: {metadata: {labels: {app: safe}}}}}
  - {apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: guard, namespace: shop}, spec: {maxUnavailable: 1, selector: {matchLabels: {app: safe}}}}
  rows:
  - {namespace: shop, deployment: two, replicas: 2}
- about: template labels, several keys, expressions
  objects:
  - {apiVersion: apps/v1, kind: Deployment, metadata: {name: own, namespace: shop, labels: {tier: web}}, spec: {replicas: 2, template: {metadata: {labels: {app: own}}}}}
  - {apiVersion: apps/v1, kind: Deployment, metadata: {name: half, namespace: shop}, spec: {replicas: 2, template: {metadata: {labels: {app: half, zone: a}}}}}
  - {apiVersion: apps/v1, kind: Deployment, metadata: {name: expr, namespace: shop}, spec: {replicas: 2, template: {metadata: {labels: {app: expr}}}}}
  - {apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: by-tier, namespace: shop}, spec: {maxUnavailable: 1, selector: {matchLabels: {tier: web}}}}
  - {apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: both, namespace: shop}, spec: {maxUnavailable: 1, selector: {matchLabels: {app: half, zone: b}}}}
  - {apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: in, namespace: shop}, spec: {maxUnavailable: 1, selector: {matchExpressions: [{key: app, operator: In, values: [expr]}]}}}
  rows:
  - {namespace: shop, deployment: own, replicas: 2}
  - {namespace: shop, deployment: half, replicas: 2}
- about: empty and absent selectors, in two namespaces
  objects:
  - {apiVersion: apps/v1, kind: Deployment, metadata: {name: web, namespace: shop}, spec: {replicas: 2, template: {metadata: {labels: {app: web}}}}}
  - {apiVersion: apps/v1, kind: Deployment, metadata: {name: web, namespace: blog}, spec: {replicas: 4, template: {metadata: {labels: {app: web}}}}}
  - {apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: all, namespace: shop}, spec: {maxUnavailable: 1, selector: {}}}
  - {apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: none, namespace: blog}, spec: {maxUnavailable: 1}}
  rows:
  - {namespace: blog, deployment: web, replicas: 4}
- about: mixed, with other parameters
  arguments: {namespace: shop, min_replicas: 1}
  objects:
  - {apiVersion: apps/v1, kind: Deployment, metadata: {name: unset, namespace: shop}, spec: {template: {metadata: {labels: {app: unset}}}}}
  - {apiVersion: apps/v1, kind: Deployment, metadata: {name: 'off', namespace: shop}, spec: {replicas: 0, template: {metadata: {labels: {app: 'off'}}}}}
  - {apiVersion: apps/v1, kind: Deployment, metadata: {name: web, namespace: shop}, spec: {replicas: 2, template: {metadata: {labels: {app: web}}}}}
  - {apiVersion: apps/v1, kind: Deployment, metadata: {name: api, namespace: blog}, spec: {replicas: 2, template: {metadata: {labels: {app: api}}}}}
  - {apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: web, namespace: shop}, spec: {maxUnavailable: 1, selector: {matchLabels: {app: web}}}}
  rows:
  - {namespace: shop, deployment: unset, replicas: 1}
