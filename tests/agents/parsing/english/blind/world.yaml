# The one world that every request is about. The steps are those of lab/evaluation/setups.yaml.
- node: {}
- apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: app-config}, data: {CURRENCY: EUR, TIMEOUT: 30s}}
- apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: old-flags}, data: {BETA: "off"}}
- apply: {apiVersion: v1, kind: Secret, metadata: {name: db-creds}, stringData: {password: tangerine-4417}}
- app:
    name: api
    run: echo "listening on 8080"; for i in 1 2 3 4 5 6; do echo "GET /orders/$i 200"; done; echo "ERROR upstream timeout talking to ledger"
    serve: 8080
    container: {resources: {requests: {cpu: 10m, memory: 16Mi}, limits: {memory: 96Mi}}}
- app: {name: mailer, run: 'echo "fatal: SMTP_HOST is not set"; exit 3'}
- app: {name: reports, container: {image: "lab.local/reports:9"}}
- simulated: {name: trainer, pod: {nodeSelector: {gpu: a100}}}
- simulated: {name: checkout, spec: {replicas: 2}, container: {image: "lab.local/checkout:2.7.3"}}
- simulated: {name: payments}
- simulated: {name: cart, container: {ports: [{containerPort: 8080}], env: [{name: LOG_LEVEL, value: info}, {name: DEBUG, value: "1"}]}}
- simulated: {name: workers, spec: {replicas: 3}, metadata: {labels: {app: workers, tier: batch, canary: "true"}}}
- simulated: {name: search}
- simulated: {name: email-sender}
- simulated: {name: email-renderer}
- simulated: {name: redis, kind: StatefulSet}
- simulated: {name: debug-shell, kind: Pod, container: {securityContext: {privileged: true}}}
- simulated: {name: stray, kind: Pod, pod: {nodeName: <node>}, metadata: {labels: {app: stray}}}
- simulated: {name: nightly-backup, kind: CronJob, spec: {schedule: 17 3 29 2 *}}
- simulated: {name: cleanup, kind: CronJob, spec: {schedule: 0 5 29 2 *, suspend: true}}
- simulated: {name: migrate, kind: Job}
- simulated: {name: checkout, spec: {replicas: 2}, container: {image: "lab.local/checkout:2.8.0"}}
- simulated: {name: payments, container: {image: "lab.local/app:2"}}
- patch: {kind: Deployment, name: search, body: {spec: {paused: true}}}
- service: {name: api}
- service: {name: checkout, port: 8443}
- ingress: {name: storefront, to: checkout, port: 8443}
- claim: {name: uploads, size: 7Gi}
- apply: {apiVersion: v1, kind: ServiceAccount, metadata: {name: deployer}}
- apply: {apiVersion: v1, kind: ServiceAccount, metadata: {name: legacy-ci}}
- grant: {account: deployer, role: pod-reader, verbs: [get, list], resources: [pods]}
- grant: {account: legacy-ci, role: everything, verbs: ["*"], resources: ["*"], groups: ["*"]}
- request_certificate: {name: <ns>-csr}
- apply:
    apiVersion: v1
    kind: Node
    metadata: {name: <ns>-spare}
    spec: {unschedulable: true, taints: [{key: maintenance, value: "true", effect: NoSchedule}]}
- apply: {apiVersion: v1, kind: Node, metadata: {name: <ns>-idle}}
- until: {kind: Deployment, name: api, shows: '"readyReplicas":1'}
- until: {shows: '"exitCode":3'}
- until: {shows: ErrImagePull|ImagePullBackOff}
