name: unused_configmaps
description: Lists ConfigMaps, optionally only old ones, that no pod uses through env, envFrom or a volume.
questions:
- which configmaps are unused?
- orphaned cms
- config that nothing mounts
- configmaps safe to clean up
- stale config maps nobody references
- leftover configuration
contract:
  behaviour: One row per ConfigMap at least older_than old (by creationTimestamp) that no pod in its namespace refers to. Pods in any phase count. A reference is env valueFrom.configMapKeyRef or envFrom.configMapRef in any container or init container, a configMap volume, or a configMap source of a projected volume. kube-root-ca.crt is never listed. age is the time since creation. If all are used there are no rows.
  parameters:
  - name: namespace
    type: text
  - name: older_than
    type: duration
    description: Least age.
    default: '0'
  columns:
  - name: namespace
    type: text
  - name: configmap
    type: text
  - name: age
    type: seconds
  reads:
  - configmaps
  - pods
source: |-
  def run(namespace: str, older_than: float) -> list[Row]:
      used: set[tuple[str, str]] = set()
      for pod in list_objects("pods", namespace):
          names: list[str] = []
          for container in all_containers(pod):
              names += [dig(each, "valueFrom", "configMapKeyRef", "name") for each in dig(container, "env", default=[])]
              names += [dig(each, "configMapRef", "name") for each in dig(container, "envFrom", default=[])]
          for volume in dig(pod, "spec", "volumes", default=[]):
              names.append(dig(volume, "configMap", "name"))
              names += [dig(each, "configMap", "name") for each in dig(volume, "projected", "sources", default=[])]
          used.update((namespace_of(pod), name) for name in names if name)
      rows: list[Row] = []
      for configmap in list_objects("configmaps", namespace):
          name, age = name_of(configmap), age_seconds(configmap["metadata"]["creationTimestamp"])
          if name != "kube-root-ca.crt" and age >= older_than and (namespace_of(configmap), name) not in used:
              rows.append({"namespace": namespace_of(configmap), "configmap": name, "age": age})
      return rows
examples:
- about: every kind of reference
  objects:
  - apiVersion: v1
    kind: ConfigMap
    metadata:
      name: by-env
      namespace: shop
      creationTimestamp: '2030-01-14T12:00:00Z'
  - apiVersion: v1
    kind: ConfigMap
    metadata:
      name: by-from
      namespace: shop
      creationTimestamp: '2030-01-14T12:00:00Z'
  - apiVersion: v1
    kind: ConfigMap
    metadata:
      name: by-volume
      namespace: shop
      creationTimestamp: '2030-01-14T12:00:00Z'
  - apiVersion: v1
    kind: ConfigMap
    metadata:
      name: by-projection
      namespace: shop
      creationTimestamp: '2030-01-14T12:00:00Z'
  - apiVersion: v1
    kind: ConfigMap
    metadata:
      name: idle
      namespace: shop
      creationTimestamp: '2030-01-14T12:00:00Z'
  - apiVersion: v1
    kind: ConfigMap
    metadata:
      name: kube-root-ca.crt
      namespace: shop
      creationTimestamp: '2030-01-14T12:00:00Z'
  - apiVersion: v1
    kind: Pod
    metadata:
      name: web-1
      namespace: shop
    spec:
      containers:
      - name: a
        env:
        - name: A
          value: idle
        - name: B
          valueFrom:
            configMapKeyRef:
              name: by-env
              key: k
      - name: b
        envFrom:
        - configMapRef:
            name: by-from
      volumes:
      - name: idle
        configMap:
          name: by-volume
      - name: p
        projected:
          sources:
          - configMap:
              name: by-projection
    status:
      phase: Running
  rows:
  - namespace: shop
    configmap: idle
    age: 86400
- about: init containers, finished pods, a Secret of the same name
  objects:
  - apiVersion: v1
    kind: ConfigMap
    metadata:
      name: by-init
      namespace: shop
      creationTimestamp: '2030-01-14T12:00:00Z'
  - apiVersion: v1
    kind: ConfigMap
    metadata:
      name: twin
      namespace: shop
      creationTimestamp: '2030-01-14T12:00:00Z'
  - apiVersion: v1
    kind: Pod
    metadata:
      name: job-1
      namespace: shop
    spec:
      containers:
      - name: a
        envFrom:
        - secretRef:
            name: twin
      initContainers:
      - name: i
        envFrom:
        - configMapRef:
            name: by-init
    status:
      phase: Succeeded
  rows:
  - namespace: shop
    configmap: twin
    age: 86400
- about: age on the threshold, in one namespace
  arguments:
    older_than: 7d
    namespace: shop
  objects:
  - apiVersion: v1
    kind: ConfigMap
    metadata:
      name: exact
      namespace: shop
      creationTimestamp: '2030-01-08T12:00:00Z'
  - apiVersion: v1
    kind: ConfigMap
    metadata:
      name: young
      namespace: shop
      creationTimestamp: '2030-01-08T12:00:01Z'
  - apiVersion: v1
    kind: ConfigMap
    metadata:
      name: away
      namespace: blog
      creationTimestamp: '2029-01-01T00:00:00Z'
  rows:
  - namespace: shop
    configmap: exact
    age: 604800
- about: mixed, with one name in two namespaces
  objects:
  - apiVersion: v1
    kind: ConfigMap
    metadata:
      name: conf
      namespace: shop
      creationTimestamp: '2030-01-14T12:00:00Z'
  - apiVersion: v1
    kind: ConfigMap
    metadata:
      name: conf
      namespace: blog
      creationTimestamp: '2030-01-15T11:00:00Z'
  - apiVersion: v1
    kind: Pod
    metadata:
      name: web-1
      namespace: shop
    spec:
      containers:
      - name: a
      volumes:
      - name: v
        configMap:
          name: conf
    status:
      phase: Running
  rows:
  - namespace: blog
    configmap: conf
    age: 3600
