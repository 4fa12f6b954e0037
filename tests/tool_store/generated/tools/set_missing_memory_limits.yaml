name: set_missing_memory_limits
description: Proposes a memory limit, as a multiple of the request, for each Deployment container that has a request but no limit.
questions:
- add memory limits where they are missing
- set limit to double the request
- cap memory on unbounded deployments
- backfill mem limits
- stop containers from eating all the RAM
- fix deployments with requests but no limits
contract:
  behaviour: For each Deployment, find the containers and init containers of its template that have resources.requests.memory and no resources.limits.memory. If there are any, propose one patch that sets only limits.memory of each to request times factor, rounded up to a whole Mi and written like "200Mi". One row per patched Deployment; containers is the names of the changed ones, sorted and joined by ", ". Nothing to change gives no rows.
  parameters:
  - name: namespace
    type: text
  - name: factor
    type: number
    description: Limit as a multiple of the request.
    default: 2
  columns:
  - name: namespace
    type: text
  - name: deployment
    type: text
  - name: containers
    type: text
  reads:
  - deployments.apps
  proposes:
  - patch
source: |-
  import math


  def run(namespace: str, factor: float) -> list[Row]:
      rows: list[Row] = []
      for deployment in list_objects("deployments.apps", namespace):
          spec: Obj = {}
          names: list[str] = []
          for field in ("initContainers", "containers"):
              for container in dig(pod_spec(deployment), field, default=[]):
                  request = dig(container, "resources", "requests", "memory")
                  if request is not None and dig(container, "resources", "limits", "memory") is None:
                      limit = f"{math.ceil(parse_quantity(request) * factor / 2**20)}Mi"
                      spec.setdefault(field, []).append({"name": container["name"], "resources": {"limits": {"memory": limit}}})
                      names.append(container["name"])
          if names:
              propose("patch", deployment, patch={"spec": {"template": {"spec": spec}}})
              rows.append({"namespace": namespace_of(deployment), "deployment": name_of(deployment), "containers": ", ".join(sorted(names))})
      return rows
examples:
- about: only containers with a request and no memory limit
  objects:
  - {apiVersion: apps/v1, kind: Deployment, metadata: {name: web, namespace: shop}, spec: {template: {metadata: {labels: {app: web}}, spec: {containers: [{name: app, resources: {requests: {memory: 100Mi}, limits: {cpu: '1'}}}, {name: set, resources: {requests: {memory: 1Gi}, limits: {memory: 1Gi}}}, {name: bare}]}}}}
  - {apiVersion: apps/v1, kind: Deployment, metadata: {name: fine, namespace: shop}, spec: {template: {metadata: {labels: {app: fine}}, spec: {containers: [{name: app, resources: {requests: {cpu: '1'}}}]}}}}
  rows:
  - {namespace: shop, deployment: web, containers: app}
  changes:
  - {action: patch, kind: Deployment, namespace: shop, name: web, body: {spec: {template: {spec: {containers: [{name: app, resources: {limits: {memory: 200Mi}}}]}}}}}
- about: init containers, units and rounding up
  objects:
  - {apiVersion: apps/v1, kind: Deployment, metadata: {name: api, namespace: shop}, spec: {template: {metadata: {labels: {app: api}}, spec: {containers: [{name: app, resources: {requests: {memory: 1Gi}}}], initContainers: [{name: warm, resources: {requests: {memory: 1G}}}]}}}}
  rows:
  - {namespace: shop, deployment: api, containers: 'app, warm'}
  changes:
  - {action: patch, kind: Deployment, namespace: shop, name: api, body: {spec: {template: {spec: {containers: [{name: app, resources: {limits: {memory: 2048Mi}}}], initContainers: [{name: warm, resources: {limits: {memory: 1908Mi}}}]}}}}}
- about: nothing to change
  objects:
  - {apiVersion: apps/v1, kind: Deployment, metadata: {name: fine, namespace: shop}, spec: {template: {metadata: {labels: {app: fine}}, spec: {containers: [{name: app, resources: {requests: {memory: 1Gi}, limits: {memory: 2Gi}}}]}}}}
  rows: []
- about: mixed, with other parameters
  arguments: {namespace: blog, factor: 1.5}
  objects:
  - {apiVersion: apps/v1, kind: Deployment, metadata: {name: web, namespace: blog}, spec: {template: {metadata: {labels: {app: web}}, spec: {containers: [{name: b, resources: {requests: {memory: 100Mi}}}, {name: a, resources: {requests: {memory: 101Mi}}}]}}}}
  - {apiVersion: apps/v1, kind: Deployment, metadata: {name: web, namespace: shop}, spec: {template: {metadata: {labels: {app: web}}, spec: {containers: [{name: a, resources: {requests: {memory: 100Mi}}}]}}}}
  rows:
  - {namespace: blog, deployment: web, containers: 'a, b'}
  changes:
  - {action: patch, kind: Deployment, namespace: blog, name: web, body: {spec: {template: {spec: {containers: [{name: a, resources: {limits: {memory: 152Mi}}}, {name: b, resources: {limits: {memory: 150Mi}}}]}}}}}
