name: memory_requests_by_label
description: Totals the memory that running and pending pods request, for each value of a label, largest first.
questions:
- how much memory does each team request?
- RAM reserved per owner
- which team hogs the most memory?
- sum of memory requests by label
- memory chargeback breakdown
- who has booked the cluster's memory?
contract:
  behaviour: 'One row per value of the pod label `label` ("(none)" if absent), over pods that are not Succeeded or Failed; Pending ones count. memory is the sum of each pod''s effective memory request as the scheduler counts it: the larger of the sum of its containers and its largest init container; a container with no request adds 0. pods counts all the group''s unfinished pods. Sorted by memory descending, then group ascending. No pods gives no rows.'
  parameters:
  - name: namespace
    type: text
  - name: label
    type: text
    description: Pod label to group by.
    default: team
  columns:
  - name: group
    type: text
  - name: pods
    type: integer
  - name: memory
    type: bytes
  ordered: true
  reads:
  - pods
source: |-
  def run(namespace: str, label: str) -> list[Row]:
      groups: dict[str, Row] = {}
      for pod in list_objects("pods", namespace):
          if dig(pod, "status", "phase") in ("Succeeded", "Failed"):
              continue
          group = labels_of(pod).get(label, "(none)")
          row = groups.setdefault(group, {"group": group, "pods": 0, "memory": 0})
          row["pods"] += 1
          row["memory"] += pod_total(pod, "requests", "memory")
      return sorted(groups.values(), key=lambda row: (-row["memory"], row["group"]))
examples:
- about: mixed units, and limits are not requests
  objects:
  - {apiVersion: v1, kind: Pod, metadata: {name: a-1, namespace: shop, labels: {team: pay}}, spec: {containers: [{name: a, resources: {requests: {memory: 512Mi}, limits: {memory: 2Gi}}}, {name: b, resources: {requests: {memory: 1Gi}}}]}, status: {phase: Running}}
  - {apiVersion: v1, kind: Pod, metadata: {name: b-1, namespace: shop, labels: {team: ads}}, spec: {containers: [{name: a, resources: {requests: {memory: 1G}}}]}, status: {phase: Running}}
  rows:
  - {group: pay, pods: 1, memory: 1610612736}
  - {group: ads, pods: 1, memory: 1000000000}
- about: init containers count by their largest
  objects:
  - {apiVersion: v1, kind: Pod, metadata: {name: big-1, namespace: shop, labels: {team: pay}}, spec: {containers: [{name: a, resources: {requests: {memory: 100Mi}}}], initContainers: [{name: i, resources: {requests: {memory: 1Gi}}}, {name: j, resources: {requests: {memory: 200Mi}}}]}, status: {phase: Running}}
  - {apiVersion: v1, kind: Pod, metadata: {name: small-1, namespace: shop, labels: {team: ads}}, spec: {containers: [{name: a, resources: {requests: {memory: 300Mi}}}], initContainers: [{name: i, resources: {requests: {memory: 100Mi}}}]}, status: {phase: Running}}
  rows:
  - {group: pay, pods: 1, memory: 1073741824}
  - {group: ads, pods: 1, memory: 314572800}
- about: finished, pending, no label, no request
  objects:
  - {apiVersion: v1, kind: Pod, metadata: {name: done-1, namespace: shop, labels: {team: pay}}, spec: {containers: [{name: a, resources: {requests: {memory: 1Gi}}}]}, status: {phase: Succeeded}}
  - {apiVersion: v1, kind: Pod, metadata: {name: dead-1, namespace: shop}, spec: {containers: [{name: a, resources: {requests: {memory: 1Gi}}}]}, status: {phase: Failed}}
  - {apiVersion: v1, kind: Pod, metadata: {name: wait-1, namespace: shop}, spec: {containers: [{name: a, resources: {requests: {memory: 64Mi}}}]}, status: {phase: Pending}}
  - {apiVersion: v1, kind: Pod, metadata: {name: bare-1, namespace: shop, labels: {team: ads}}, spec: {containers: [{name: a}]}, status: {phase: Running}}
  rows:
  - {group: (none), pods: 1, memory: 67108864}
  - {group: ads, pods: 1, memory: 0}
- about: other parameters
  arguments: {namespace: blog, label: owner}
  objects:
  - {apiVersion: v1, kind: Pod, metadata: {name: web-1, namespace: blog, labels: {team: pay, owner: kim}}, spec: {containers: [{name: a, resources: {requests: {memory: 1Mi}}}]}, status: {phase: Running}}
  - {apiVersion: v1, kind: Pod, metadata: {name: web-1, namespace: shop, labels: {owner: kim}}, spec: {containers: [{name: a, resources: {requests: {memory: 2Mi}}}]}, status: {phase: Running}}
  rows:
  - {group: kim, pods: 1, memory: 1048576}
- about: mixed, with a tie
  objects:
  - {apiVersion: v1, kind: Pod, metadata: {name: a-1, namespace: blog, labels: {team: zoo}}, spec: {containers: [{name: a, resources: {requests: {memory: 1Gi}}}]}, status: {phase: Running}}
  - {apiVersion: v1, kind: Pod, metadata: {name: b-1, namespace: shop, labels: {team: ads}}, spec: {containers: [{name: a, resources: {requests: {memory: 512Mi}}}]}, status: {phase: Running}}
  - {apiVersion: v1, kind: Pod, metadata: {name: c-1, namespace: blog, labels: {team: ads}}, spec: {containers: [{name: a, resources: {requests: {memory: 512Mi}}}]}, status: {phase: Running}}
  - {apiVersion: v1, kind: Pod, metadata: {name: d-1, namespace: shop, labels: {team: pay}}, spec: {containers: [{name: a, resources: {requests: {memory: 2Gi}}}]}, status: {phase: Running}}
  rows:
  - {group: pay, pods: 1, memory: 2147483648}
  - {group: ads, pods: 2, memory: 1073741824}
  - {group: zoo, pods: 1, memory: 1073741824}
