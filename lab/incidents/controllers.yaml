# Storage, Jobs, rollouts, autoscalers, deletions and custom resources.
- id: storage-class-missing
  about: An Ingress leads to a Service, to pending pods, to an unbound claim, to a class that does not exist.
  ask: shop
  culprit: StorageClass/<ns>-fast
  says: [PersistentVolumeClaim data, Deployment web]
  steps:
    - claim: {spec: {storageClassName: <ns>-fast}}
    - app: &stateful {serve: 8080, spec: {replicas: 3}, pod: {volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]}}
    - service: {}
    - ingress: {name: shop}
    - until: &pending {shows: Unschedulable}
- id: statefulset-class-missing
  about: A StatefulSet's claim template names a class that does not exist.
  culprit: StorageClass/<ns>-fast
  steps:
    - app:
        kind: StatefulSet
        spec:
          volumeClaimTemplates:
            - metadata: {name: data}
              spec: {storageClassName: <ns>-fast, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
    - until: *pending
- id: claim-missing
  about: A pod mounts a claim that was never made.
  culprit: PersistentVolumeClaim/data
  says: [does not exist]
  steps:
    - app: *stateful
    - until: *pending
- id: provisioner-missing
  about: A class's provisioner is not installed.
  culprit: StorageClass/<ns>
  says: [disks.example.com]
  steps:
    - apply: {apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: <ns>}, provisioner: disks.example.com}
    - claim: {spec: {storageClassName: <ns>}}
    - app: *stateful
    - until: {<<: *pending, lasting: 16}
- id: volume-too-small
  about: The only volume is smaller than the claim.
  culprit: PersistentVolumeClaim/data
  says: [less than the 5Gi]
  steps:
    - apply: &volume
        apiVersion: v1
        kind: PersistentVolume
        metadata: {name: <ns>}
        spec: &volume-spec {storageClassName: <ns>, capacity: {storage: 1Gi}, accessModes: [ReadWriteOnce], hostPath: {path: /run}}
    - claim: {size: 5Gi, spec: {storageClassName: <ns>}}
    - app: *stateful
    - until: *pending
- id: volume-access-mode
  about: The only volume cannot be shared as the claim asks.
  culprit: PersistentVolumeClaim/data
  says: [ReadWriteMany]
  steps:
    - apply: *volume
    - claim: {spec: {storageClassName: <ns>, accessModes: [ReadWriteMany]}}
    - app: *stateful
    - until: *pending
- id: volume-in-another-zone
  about: A bound volume is tied to a zone with no nodes.
  culprit: Deployment/web
  says: [tied to a node or zone]
  steps:
    - apply:
        <<: *volume
        spec:
          <<: *volume-spec
          nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: example.com/zone, operator: In, values: [b]}]}]}}
    - claim: {spec: {storageClassName: <ns>}}
    - until: &bound {kind: PersistentVolumeClaim, shows: '"phase":"Bound"'}
    - app: *stateful
    - until: *pending
- id: claim-deleted-while-in-use
  about: A claim is deleted while a pod still mounts it.
  ask: data
  culprit: PersistentVolumeClaim/data
  says: [Deployment web still uses it]
  steps:
    - apply: *volume
    - claim: {spec: {storageClassName: <ns>}}
    - until: *bound
    - app: {<<: *stateful, spec: {replicas: 1}}
    - until: &ready {kind: Deployment, name: web, shows: '"readyReplicas":1'}
    - delete: {kind: PersistentVolumeClaim, name: data}
    - until: {kind: PersistentVolumeClaim, shows: deletionTimestamp, lasting: 11}
- id: pod-finalizer
  about: A deleted pod waits for a controller that is gone.
  culprit: Pod/web
  says: [example.com/cleanup]
  steps:
    - app: {kind: Pod, metadata: {finalizers: [example.com/cleanup]}}
    - delete: {kind: Pod, name: web}
    - until: {shows: deletionTimestamp, lasting: 11}
- id: namespace-stuck
  about: A deleted namespace holds an object whose finalizer nobody removes.
  ask: <ns>
  culprit: ConfigMap/state
  says: [example.com/cleanup]
  steps:
    - apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: state, finalizers: [example.com/cleanup]}}
    - delete: {kind: Namespace, name: <ns>}
    - until: {kind: Namespace, name: <ns>, shows: SomeFinalizersRemain, lasting: 11}
- id: job-fails
  about: A Job uses up its attempts.
  culprit: Job/web
  says: [exit code 2, table users is locked, BackoffLimitExceeded]
  steps:
    - app: {kind: Job, run: echo table users is locked; exit 2, spec: {backoffLimit: 0}}
    - until: &job-failed {kind: Job, shows: '"type":"Failed"'}
- id: job-deadline
  about: A Job is stopped at its deadline.
  culprit: Job/web
  says: [deadline of 3 s]
  steps:
    - app: {kind: Job, spec: {activeDeadlineSeconds: 3}}
    - until: *job-failed
- id: cronjob-fails
  about: A CronJob's runs fail.
  culprit: CronJob/web
  says: [bucket not found]
  steps:
    - app: {kind: CronJob, run: echo bucket not found; exit 1}
    - until: *job-failed
- id: paused-with-changes
  about: A release was made to a Deployment that someone had paused.
  culprit: Deployment/web
  says: [paused]
  fixes: [Propose resume]
  steps:
    - app: {}
    - until: *ready
    - app: {container: {image: lab.local/app:2}, spec: {paused: true}}
    - until: {kind: Deployment, name: web, shows: '"observedGeneration":2,"replicas":1,"readyReplicas"'}
- id: statefulset-bad-release
  about: A StatefulSet's release has a wrong tag.
  culprit: StatefulSet/web
  says: [changed the image]
  fixes: [Propose rollback]
  steps:
    - app: &set {kind: StatefulSet}
    - until: &set-ready {kind: StatefulSet, name: web, shows: '"readyReplicas":1'}
    - app: &bad-set {kind: StatefulSet, container: {image: lab.local/app:4}}
    - until: &pull-failed {shows: ErrImagePull|ImagePullBackOff}
- id: statefulset-stuck-after-fix
  about: A StatefulSet's template was corrected, and its broken pod is never replaced.
  culprit: StatefulSet/web
  says: [does not replace a pod]
  fixes: [Replace the stuck pod]
  steps:
    - app: *bad-set
    - until: *pull-failed
    - app: *set
    - until: {kind: StatefulSet, name: web, shows: '"observedGeneration":2'}
- id: daemonset-bad-release
  about: A DaemonSet's release reads a Secret that does not exist.
  culprit: Secret/agent
  says: [DaemonSet web, revision 2]
  fixes: [Propose rollback]
  steps:
    - app: {kind: DaemonSet}
    - until: {kind: DaemonSet, name: web, shows: '"numberReady":1'}
    - app: {kind: DaemonSet, container: {envFrom: [{secretRef: {name: agent}}]}}
    - until: {shows: CreateContainerConfigError}
- id: autoscaler-target-missing
  about: An autoscaler outlived the name of its Deployment.
  culprit: HorizontalPodAutoscaler/web
  says: [does not exist]
  steps:
    - apply: &autoscaler
        apiVersion: autoscaling/v2
        kind: HorizontalPodAutoscaler
        metadata: {name: web}
        spec: {maxReplicas: 3, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}}
- id: autoscaler-without-requests
  about: An autoscaler goes by the CPU of pods that request none.
  culprit: Deployment/web
  says: [no cpu request]
  steps:
    - app: {}
    - apply: *autoscaler
    - until: *ready
- id: autoscaler-without-metrics
  about: The cluster has no metrics-server.
  culprit: HorizontalPodAutoscaler/web
  says: [metrics]
  steps:
    - app: {container: {resources: {requests: {cpu: 1m}}}}
    - until: *ready
    - apply: *autoscaler
    - until: {kind: HorizontalPodAutoscaler, shows: FailedGetResourceMetric}
- id: custom-resource-failing
  about: An operator reports that its resource is failing.
  written: true
  alone: true
  culprit: Database/web
  says: [BackupFailed, bucket is read-only]
  steps:
    - definition: {kind: Database, group: <ns>.example.org}
    - apply:
        apiVersion: <ns>.example.org/v1
        kind: Database
        metadata: {name: web}
        status: {conditions: [{type: Ready, status: "False", reason: BackupFailed, message: the bucket is read-only}]}
- id: claim-without-class
  about: A claim has no class and there is no default.
  culprit: PersistentVolumeClaim/data
  steps:
    - claim: {size: 77Ti}
    - app: {pod: {volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]}}
    - until: {shows: Unschedulable}
- id: job-held-by-sidecar
  about: A Job's work is done, and its proxy never exits.
  culprit: Job/web
  says: [container proxy, restartPolicy]
  steps:
    - app: {kind: Job, run: echo migrated, pod: {containers: [{name: proxy, image: lab.local/app:1}]}}
    - until: {shows: '"reason":"Completed"', lasting: 16}
