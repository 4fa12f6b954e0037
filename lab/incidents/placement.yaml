# Pods that admission refuses or that no node takes, and nodes in trouble.
- id: too-much-cpu
  about: A pod requests more CPU than any node has.
  culprit: Deployment/web
  says: [500 cpu, more than any node has]
  steps:
    - app: {container: {resources: {requests: {cpu: "500"}}}}
    - until: &pending {shows: Unschedulable}
- id: request-raised-too-far
  about: A release requests gigabytes in place of megabytes.
  culprit: Deployment/web
  says: [raised the memory request from 8Mi to 8000Gi]
  fixes: [Propose rollback]
  steps:
    - app: {container: {resources: {requests: {memory: 8Mi}}}}
    - until: &ready {kind: Deployment, name: web, shows: '"readyReplicas":1'}
    - app: {container: {resources: {requests: {memory: 8000Gi}}}}
    - until: *pending
- id: no-gpu
  about: No node has the device that a pod asks for.
  culprit: Deployment/web
  says: [No node offers example.com/gpu]
  steps:
    - app: {container: {resources: {limits: {example.com/gpu: 1}}}}
    - until: *pending
- id: node-is-full
  about: The only node of a pool has no room for a second replica.
  culprit: Deployment/web
  says: [more than any node has left]
  steps:
    - node: {}
    - app:
        spec: {replicas: 2}
        container: {resources: {requests: {cpu: "40"}}}
        pod: &pool {nodeSelector: {pool: <ns>}, tolerations: [{key: lab.local/simulated, operator: Exists}]}
    - until: *pending
- id: node-selector
  about: A node selector matches no node.
  culprit: Deployment/web
  says: [disk=ssd, No node has the label disk]
  steps:
    - app: {pod: {nodeSelector: {disk: ssd}}}
    - until: *pending
- id: node-affinity
  about: A pod requires an architecture that the cluster lacks.
  culprit: StatefulSet/web
  says: [node affinity, s390x]
  steps:
    - app:
        kind: StatefulSet
        pod:
          affinity:
            nodeAffinity:
              requiredDuringSchedulingIgnoredDuringExecution:
                nodeSelectorTerms: [{matchExpressions: [{key: kubernetes.io/arch, operator: In, values: [s390x]}]}]
    - until: *pending
- id: taint
  about: The pool's node has a taint that the pod does not tolerate.
  culprit: Deployment/web
  says: ["dedicated=batch:NoSchedule"]
  steps:
    - node: {taints: [{key: dedicated, value: batch, effect: NoSchedule}]}
    - app: {pod: *pool}
    - until: *pending
- id: cordoned
  about: The pool's node was left cordoned.
  culprit: Node/<node>
  says: [cordoned, Deployment web]
  fixes: [Propose uncordon]
  steps:
    - node: {}
    - patch: &cordon {kind: Node, name: <node>, body: {spec: {unschedulable: true}}}
    - until: &cordoned {kind: Node, name: <node>, shows: node.kubernetes.io/unschedulable}
    - app: {pod: *pool}
    - until: *pending
- id: anti-affinity
  about: Two replicas must not share a node, and there is one.
  culprit: Deployment/web
  says: [anti-affinity]
  steps:
    - node: {}
    - app:
        spec: {replicas: 2}
        pod:
          <<: *pool
          affinity:
            podAntiAffinity:
              requiredDuringSchedulingIgnoredDuringExecution:
                - {topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: web}}}
    - until: *pending
- id: pod-affinity
  about: A pod must run beside one that does not exist.
  culprit: Deployment/web
  says: [pod affinity]
  steps:
    - app:
        pod:
          affinity:
            podAffinity:
              requiredDuringSchedulingIgnoredDuringExecution:
                - {topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: cache}}}
    - until: *pending
- id: topology-spread
  about: Pods must spread over a label that no node has.
  culprit: Deployment/web
  says: [topology spread]
  steps:
    - app:
        pod:
          topologySpreadConstraints:
            - {maxSkew: 1, topologyKey: example.com/rack, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web}}}
    - until: *pending
- id: host-port-taken
  about: Two replicas want the same port of one node.
  culprit: Deployment/web
  says: [host port]
  steps:
    - node: {}
    - app: {spec: {replicas: 2}, container: {ports: [{containerPort: 80, hostPort: 8080}]}, pod: *pool}
    - until: *pending
- id: unknown-scheduler
  about: A pod names a scheduler that is not installed.
  culprit: Deployment/web
  says: [volcano]
  steps:
    - app: {pod: {schedulerName: volcano}}
    - until: {shows: Pending, lasting: 6}
- id: scheduling-gate
  about: Nothing lifts a scheduling gate.
  culprit: Deployment/web
  says: [example.com/budget]
  steps:
    - app: {pod: {schedulingGates: [{name: example.com/budget}]}}
    - until: {shows: SchedulingGated, lasting: 11}
- id: pinned-to-missing-node
  about: A pod is pinned to a node that has gone.
  culprit: Deployment/web
  says: [retired-node]
  steps:
    - app: {pod: {nodeName: retired-node}}
- id: node-not-ready
  about: The node under a workload stops being ready.
  culprit: Node/<node>
  says: [NotReady, container runtime is down]
  steps:
    - node: {}
    - app: {spec: {replicas: 3}, pod: *pool}
    - until: {kind: Deployment, name: web, shows: '"readyReplicas":3'}
    - patch:
        kind: Node
        name: <node>
        body: {status: {conditions: [{type: Ready, status: "False", reason: KubeletNotReady, message: container runtime is down}]}}
    - until: {kind: Node, name: <node>, shows: node.kubernetes.io/not-ready, lasting: 1}
- id: disk-pressure
  about: The pool's node is short of disk, and takes no pods.
  culprit: Node/<node>
  says: [DiskPressure]
  steps:
    - node: {}
    - patch: {kind: Node, name: <node>, body: {status: {conditions: [{type: DiskPressure, status: "True", reason: KubeletHasDiskPressure}]}}}
    - until: {kind: Node, name: <node>, shows: disk-pressure}
    - app: {pod: *pool}
    - until: *pending
- id: budget-blocks-drain
  about: A budget allows no eviction from a node that is being drained.
  culprit: PodDisruptionBudget/web
  says: [blocks the drain, minAvailable is 1]
  steps:
    - node: {}
    - app: {pod: *pool}
    - until: *ready
    - apply: {apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: web}, spec: {minAvailable: 1, selector: {matchLabels: {app: web}}}}
    - patch: *cordon
    - until: {kind: PodDisruptionBudget, shows: '"expectedPods":1'}
- id: quota-exceeded
  about: The namespace's quota has no room for another pod.
  culprit: ResourceQuota/team
  says: [pods=1, Deployment web]
  steps:
    - apply: {apiVersion: v1, kind: ResourceQuota, metadata: {name: team}, spec: {hard: {pods: "1"}}}
    - until: &counted {kind: ResourceQuota, shows: '"used"'}
    - app: {}
    - until: &refused {kind: Deployment, name: web, shows: FailedCreate}
- id: quota-needs-limits
  about: A quota requires limits that the pods do not set.
  culprit: Deployment/web
  says: [ResourceQuota team, limits.memory]
  steps:
    - apply: {apiVersion: v1, kind: ResourceQuota, metadata: {name: team}, spec: {hard: {limits.memory: 1Gi}}}
    - until: *counted
    - app: {}
    - until: *refused
- id: limit-range
  about: A container's limit is above the namespace's maximum.
  culprit: Deployment/web
  says: [LimitRange sizes, 64Mi]
  steps:
    - apply: {apiVersion: v1, kind: LimitRange, metadata: {name: sizes}, spec: {limits: [{type: Container, max: {memory: 64Mi}}]}}
    - until_admission: {shows: maximum memory usage, container: &large {resources: {limits: {memory: 1Gi}}}}
    - app: {container: *large}
    - until: *refused
- id: pod-security
  about: The namespace enforces a Pod Security level that a DaemonSet does not meet.
  culprit: DaemonSet/web
  says: [Pod Security, restricted]
  steps:
    - patch: {kind: Namespace, name: <ns>, body: {metadata: {labels: {pod-security.kubernetes.io/enforce: restricted}}}}
    - until_admission: {shows: violates PodSecurity}
    - app: {kind: DaemonSet}
    - until: &refused-event {kind: Event, shows: FailedCreate}
- id: service-account-missing
  about: The pods' ServiceAccount was never made.
  culprit: ServiceAccount/payments
  says: [does not exist]
  fixes: [Create the account]
  steps:
    - app: {pod: {serviceAccountName: payments}}
    - until: *refused
- id: priority-class-missing
  about: A Job names a PriorityClass that does not exist.
  culprit: PriorityClass/<ns>-high
  says: [Job web]
  steps:
    - app: {kind: Job, pod: {priorityClassName: <ns>-high}}
    - until: *refused-event
- id: dead-webhook
  about: An admission webhook's server was uninstalled and its configuration left behind.
  culprit: ValidatingWebhookConfiguration/<ns>
  says: [policy-server, does not exist]
  steps:
    - apply:
        apiVersion: admissionregistration.k8s.io/v1
        kind: ValidatingWebhookConfiguration
        metadata: {name: <ns>}
        webhooks:
          - name: <ns>.example.com
            clientConfig: {service: {namespace: <ns>, name: policy-server}}
            namespaceSelector: &only-here {matchLabels: {kubernetes.io/metadata.name: <ns>}}
            rules: &pod-creation [{operations: [CREATE], apiGroups: [""], apiVersions: [v1], resources: [pods]}]
            admissionReviewVersions: [v1]
            sideEffects: None
    - until_admission: {shows: failed calling webhook}
    - app: {}
    - until: *refused
- id: admission-policy
  about: An admission policy demands a label that the pods lack.
  culprit: Deployment/web
  says: [ValidatingAdmissionPolicy <ns>, needs an owner label]
  steps:
    - apply:
        apiVersion: admissionregistration.k8s.io/v1
        kind: ValidatingAdmissionPolicy
        metadata: {name: <ns>}
        spec:
          matchConstraints: {namespaceSelector: *only-here, resourceRules: *pod-creation}
          validations: [{expression: "'owner' in object.metadata.labels", message: every pod needs an owner label}]
    - apply:
        apiVersion: admissionregistration.k8s.io/v1
        kind: ValidatingAdmissionPolicyBinding
        metadata: {name: <ns>}
        spec: {policyName: <ns>, validationActions: [Deny]}
    - until_admission: {shows: needs an owner label}
    - app: {}
    - until: *refused
- id: taint-added-later
  about: Someone taints a node that a workload runs on, and it then scales up.
  culprit: Node/<node>
  steps:
    - node: {}
    - app: {pod: *pool}
    - until: *ready
    - patch: {kind: Node, name: <node>, body: {spec: {taints: [{key: lab.local/simulated, effect: NoSchedule}, {key: maintenance, effect: NoSchedule}]}}}
    - patch: {kind: Deployment, name: web, body: {spec: {replicas: 2}}}
    - until: {shows: Unschedulable}
- id: claim-over-quota
  about: A StatefulSet's claim is larger than the storage quota.
  culprit: ResourceQuota/team
  steps:
    - apply: {apiVersion: v1, kind: ResourceQuota, metadata: {name: team}, spec: {hard: {requests.storage: 1Gi}}}
    - until: {kind: ResourceQuota, shows: '"used"'}
    - app: {kind: StatefulSet, spec: {volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 5Gi}}}}]}}
    - until: {kind: Event, shows: FailedCreate, lasting: 1}
- id: rollout-waits-for-itself
  about: A new pod needs the host port of the old one, which stays until the new one is ready.
  culprit: Deployment/web
  says: [host port, maxUnavailable]
  fixes: [Let an old pod go first]
  steps:
    - node: {}
    - app: {container: {ports: &host-port [{containerPort: 80, hostPort: 8080}]}, pod: *pool}
    - until: *ready
    - app: {container: {image: lab.local/app:2, ports: *host-port}, pod: *pool}
    - until: *pending
