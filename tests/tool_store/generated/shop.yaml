# No scheduler takes these pods, so they cost the lab's node nothing.
apiVersion: v1
kind: List
items:
- apiVersion: v1
  kind: Pod
  metadata: {name: ledger, labels: {team: payments}}
  spec:
    schedulerName: nobody
    containers:
    - {name: app, image: busybox, resources: {requests: {memory: 1Gi}}, envFrom: [{configMapRef: {name: ledger}}]}
    - {name: proxy, image: busybox, resources: {requests: {memory: 512Mi}}}
- apiVersion: v1
  kind: Pod
  metadata: {name: indexer, labels: {team: search}}
  spec:
    schedulerName: nobody
    initContainers: [{name: warm, image: busybox}]
    containers: [{name: app, image: busybox, resources: {requests: {memory: 256Mi}}}]
- apiVersion: v1
  kind: Pod
  metadata: {name: tidy, labels: {team: search}}
  spec:
    schedulerName: nobody
    containers:
    - {name: app, image: busybox, resources: {limits: {memory: 128Mi}}}
    - {name: proxy, image: busybox, env: [{name: DB_PASSWORD, value: planted-in-the-env}]}
- apiVersion: apps/v1
  kind: Deployment
  metadata: {name: cart}
  spec:
    replicas: 2
    selector: {matchLabels: {app: cart}}
    template:
      metadata: {labels: {app: cart, team: shop}}
      spec:
        schedulerName: nobody
        containers: [{name: app, image: busybox, resources: {requests: {memory: 100Mi}}}]
- apiVersion: apps/v1
  kind: Deployment
  metadata: {name: web}
  spec:
    replicas: 2
    selector: {matchLabels: {app: web}}
    template:
      metadata: {labels: {app: web, team: shop}}
      spec:
        schedulerName: nobody
        containers: [{name: app, image: busybox, resources: {limits: {memory: 64Mi}}}]
- apiVersion: policy/v1
  kind: PodDisruptionBudget
  metadata: {name: web}
  spec: {maxUnavailable: 1, selector: {matchLabels: {app: web}}}
- {apiVersion: v1, kind: ConfigMap, metadata: {name: ledger}}
- {apiVersion: v1, kind: ConfigMap, metadata: {name: leftover}}
- {apiVersion: v1, kind: Secret, metadata: {name: db}, stringData: {dsn: planted-in-a-secret}}
