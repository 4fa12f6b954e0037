name: pods_without_limits
description: Lists pods with at least a given number of containers that have no resource limits, grouped by a label.
questions:
- which pods have several containers without limits?
- unbounded containers by team
- who forgot to set resource limits?
- multi-container pods with no cpu or memory cap
- pods missing limits per owner
- uncapped sidecars that could starve a node
contract:
  behaviour: One row per pod that has at least `minimum` containers with no limits. Init containers count; finished pods (Succeeded or Failed) do not. A container has no limits if resources.limits is absent or empty; any one limit is enough. group is the value of the pod's own label `label`, or "(none)". unlimited is the number of such containers. Sorted by group, then namespace, then pod. No such pods gives no rows.
  parameters:
  - name: namespace
    type: text
  - name: minimum
    type: integer
    description: Fewest containers without limits.
    default: 2
  - name: label
    type: text
    description: Pod label to group by.
    default: team
  columns:
  - name: group
    type: text
  - name: namespace
    type: text
  - name: pod
    type: text
  - name: unlimited
    type: integer
  ordered: true
  reads:
  - pods
source: |-
  def run(namespace: str, minimum: int, label: str) -> list[Row]:
      rows: list[Row] = []
      for pod in list_objects("pods", namespace):
          if dig(pod, "status", "phase") in ("Succeeded", "Failed"):
              continue
          unlimited = len([c for c in all_containers(pod) if not dig(c, "resources", "limits")])
          if unlimited >= minimum:
              group = labels_of(pod).get(label, "(none)")
              rows.append({"group": group, "namespace": namespace_of(pod), "pod": name_of(pod), "unlimited": unlimited})
      return sorted(rows, key=lambda row: (row["group"], row["namespace"], row["pod"]))
examples:
- about: threshold, and requests are not limits
  objects:
  - {apiVersion: v1, kind: Pod, metadata: {name: two-1, namespace: shop, labels: {team: pay}}, spec: {containers: [{name: a, resources: {requests: {memory: 1Gi}}}, {name: b, resources: {requests: {memory: 1Gi}}}]}, status: {phase: Running}}
  - {apiVersion: v1, kind: Pod, metadata: {name: one-1, namespace: shop, labels: {team: pay}}, spec: {containers: [{name: a}, {name: b, resources: {limits: {memory: 1Gi}}}]}, status: {phase: Running}}
  - {apiVersion: v1, kind: Pod, metadata: {name: cpu-1, namespace: shop, labels: {team: pay}}, spec: {containers: [{name: a, resources: {limits: {cpu: '1'}}}, {name: b, resources: {limits: {cpu: 500m}}}]}, status: {phase: Running}}
  - {apiVersion: v1, kind: Pod, metadata: {name: empty-1, namespace: shop, labels: {team: pay}}, spec: {containers: [{name: a, resources: {limits: {}}}, {name: b}, {name: c}]}, status: {phase: Running}}
  rows:
  - {group: pay, namespace: shop, pod: empty-1, unlimited: 3}
  - {group: pay, namespace: shop, pod: two-1, unlimited: 2}
- about: init containers, finished pods, missing label
  objects:
  - {apiVersion: v1, kind: Pod, metadata: {name: init-1, namespace: shop}, spec: {containers: [{name: a}], initContainers: [{name: i}]}, status: {phase: Running}}
  - {apiVersion: v1, kind: Pod, metadata: {name: done-1, namespace: shop}, spec: {containers: [{name: a}, {name: b}]}, status: {phase: Succeeded}}
  - {apiVersion: v1, kind: Pod, metadata: {name: dead-1, namespace: shop}, spec: {containers: [{name: a}, {name: b}]}, status: {phase: Failed}}
  - {apiVersion: v1, kind: Pod, metadata: {name: wait-1, namespace: shop, labels: {team: ads}}, spec: {containers: [{name: a}, {name: b}]}, status: {phase: Pending}}
  rows:
  - {group: (none), namespace: shop, pod: init-1, unlimited: 2}
  - {group: ads, namespace: shop, pod: wait-1, unlimited: 2}
- about: other parameters
  arguments: {namespace: blog, minimum: 1, label: owner}
  objects:
  - {apiVersion: v1, kind: Pod, metadata: {name: web-1, namespace: blog, labels: {team: pay, owner: kim}}, spec: {containers: [{name: a}]}, status: {phase: Running}}
  - {apiVersion: v1, kind: Pod, metadata: {name: web-1, namespace: shop, labels: {owner: kim}}, spec: {containers: [{name: a}, {name: b}]}, status: {phase: Running}}
  rows:
  - {group: kim, namespace: blog, pod: web-1, unlimited: 1}
- about: mixed, with order across namespaces
  objects:
  - {apiVersion: v1, kind: Pod, metadata: {name: a-1, namespace: blog, labels: {team: zoo}}, spec: {containers: [{name: a}, {name: b}]}, status: {phase: Running}}
  - {apiVersion: v1, kind: Pod, metadata: {name: b-1, namespace: shop, labels: {team: ads}}, spec: {containers: [{name: a}, {name: b}]}, status: {phase: Running}}
  - {apiVersion: v1, kind: Pod, metadata: {name: c-1, namespace: blog, labels: {team: ads}}, spec: {containers: [{name: a, resources: {limits: {memory: 1Gi}}}, {name: b}], initContainers: [{name: i}]}, status: {phase: Running}}
  - {apiVersion: v1, kind: Pod, metadata: {name: d-1, namespace: shop, labels: {team: ads}}, spec: {containers: [{name: a}]}, status: {phase: Running}}
  rows:
  - {group: ads, namespace: blog, pod: c-1, unlimited: 2}
  - {group: ads, namespace: shop, pod: b-1, unlimited: 2}
  - {group: zoo, namespace: blog, pod: a-1, unlimited: 2}
