# Setups that look odd and work, work in progress, and trouble that has cleared. None is a problem.
- id: scaled-to-zero
  about: A Deployment with a Service is switched off on purpose.
  steps:
    - app: {serve: 8080, spec: {replicas: 0}}
    - service: {}
- id: suspended-cronjob
  about: A CronJob is suspended.
  steps:
    - app: {kind: CronJob, run: "true", spec: {suspend: true}}
- id: yearly-cronjob
  about: A CronJob has not been due yet.
  steps:
    - app: {kind: CronJob, run: "true", spec: {schedule: 7 3 29 2 *, timeZone: Europe/Berlin}}
- id: completed-job
  about: A Job has finished, and left its pod.
  steps:
    - app: {kind: Job, run: echo done}
    - until: &complete {kind: Job, shows: '"type":"Complete"'}
- id: job-succeeded-on-retry
  about: A Job failed once and then succeeded.
  steps:
    - app:
        kind: Job
        run: &once "[ -f /state/tried ] || { touch /state/tried; echo 'error: cold cache'; exit 1; }"
        container: &state {volumeMounts: [{name: state, mountPath: /state}]}
        pod: {restartPolicy: OnFailure, volumes: &scratch [{name: state, emptyDir: {}}]}
    - until: *complete
- id: restarted-once
  about: A container crashed at first, and has run since.
  steps:
    - app: {run: *once, serve: 8080, container: *state, pod: {volumes: *scratch}}
    - until: {shows: '"ready":true,"restartCount":1'}
- id: config-arrived-late
  about: A pod waited for its ConfigMap, which then came.
  steps:
    - app: {container: {envFrom: [{configMapRef: {name: settings}}]}}
    - until: {shows: CreateContainerConfigError}
    - apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: {A: b}}
    - until: &ready {kind: Deployment, name: web, shows: '"readyReplicas":1'}
- id: already-rolled-back
  about: A bad release was taken back, and its warnings remain.
  steps:
    - app: {}
    - until: *ready
    - app: {container: {image: lab.local/app:4}}
    - until: {shows: ErrImagePull|ImagePullBackOff}
    - app: {}
    - until: {kind: Deployment, name: web, shows: '"observedGeneration":3,"replicas":1,'}
- id: rollout-in-progress
  about: A new pod is warming up while the old one serves.
  steps:
    - app: {serve: 8080}
    - until: *ready
    - app: {run: sleep 3000, serve: 8080, container: {readinessProbe: {tcpSocket: {port: 8080}, periodSeconds: 30, failureThreshold: 20}}}
    - until: {shows: '"ready":false[^\]]*"started":true'}
- id: slow-start
  about: A startup probe allows the application a long time.
  steps:
    - app: {run: sleep 3000, serve: 8080, container: {startupProbe: {tcpSocket: {port: 8080}, periodSeconds: 5, failureThreshold: 600}}}
    - until: {kind: Event, shows: Startup probe failed}
- id: paused-and-complete
  about: A Deployment is paused with nothing to roll out.
  steps:
    - app: {}
    - until: *ready
    - app: {spec: {paused: true}}
- id: optional-config
  about: Optional config is absent.
  steps:
    - app:
        container: {envFrom: [{configMapRef: {name: overrides, optional: true}}]}
        pod: {volumes: [{name: extra, secret: {secretName: extra, optional: true}}]}
    - until: *ready
- id: unneeded-pull-secret
  about: A public image's pull secret is absent.
  steps:
    - app: {pod: {imagePullSecrets: [{name: registry}]}}
    - until: *ready
- id: undeclared-port
  about: The pod declares only its metrics port, and serves on another.
  steps:
    - app: {serve: 8080, container: {ports: [{name: metrics, containerPort: 9090}]}}
    - service: {}
    - until: *ready
- id: named-target-port
  about: A headless Service uses a port's name.
  steps:
    - app: {kind: StatefulSet, serve: 8080, spec: {serviceName: web}}
    - service: {target: http, spec: {clusterIP: None}}
    - until: {kind: StatefulSet, name: web, shows: '"readyReplicas":1'}
- id: external-name
  about: A Service is an alias of an outside host.
  steps:
    - service: {spec: {type: ExternalName, externalName: db.example.com, selector: null}}
- id: manual-endpoints
  about: A Service has no selector, and endpoints made by hand.
  steps:
    - service: {spec: {selector: null}}
    - apply:
        apiVersion: discovery.k8s.io/v1
        kind: EndpointSlice
        metadata: {name: web, labels: {kubernetes.io/service-name: web}}
        addressType: IPv4
        endpoints: [{addresses: [192.0.2.1]}]
        ports: [{port: 8080}]
- id: claim-waits-for-consumer
  about: A claim is Pending until a pod wants it.
  ask: data
  steps:
    - apply: {apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: <ns>}, provisioner: disks.example.com, volumeBindingMode: WaitForFirstConsumer}
    - claim: {spec: {storageClassName: <ns>}}
    - until: {kind: Event, shows: WaitForFirstConsumer}
- id: class-is-only-a-name
  about: A volume and a claim are bound under a class that has no object.
  ask: data
  steps:
    - apply:
        apiVersion: v1
        kind: PersistentVolume
        metadata: {name: <ns>}
        spec: {storageClassName: <ns>, capacity: {storage: 1Gi}, accessModes: [ReadWriteOnce], hostPath: {path: /run}}
    - claim: {spec: {storageClassName: <ns>}}
    - until: {kind: PersistentVolumeClaim, shows: '"phase":"Bound"'}
- id: deny-with-allowance
  about: A default deny is paired with a policy that lets clients in.
  ask: bystander
  steps:
    - apply: &policy {apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: deny}, spec: {podSelector: {}}}
    - apply: {<<: *policy, metadata: {name: allow}, spec: {podSelector: {}, ingress: [{from: [{namespaceSelector: {}}], ports: [{port: http}]}]}}
- id: quota-exactly-used
  about: A quota is used to the full, and nothing more is wanted.
  ask: bystander
  steps:
    - apply: {apiVersion: v1, kind: ResourceQuota, metadata: {name: team}, spec: {hard: {pods: "1"}}}
    - until: {kind: ResourceQuota, shows: '"used"'}
- id: strict-budget
  about: A budget allows no eviction, and no node is being drained.
  ask: bystander
  steps:
    - apply: {apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: strict}, spec: {maxUnavailable: 0, selector: {matchLabels: {app: bystander}}}}
    - until: {kind: PodDisruptionBudget, shows: '"expectedPods":1'}
- id: daemonset-for-other-nodes
  about: A DaemonSet is for a kind of node that the cluster has none of.
  steps:
    - app: {kind: DaemonSet, pod: {nodeSelector: {example.com/gpu: "true"}}}
    - until: {kind: DaemonSet, name: web, shows: observedGeneration}
- id: noisy-log
  about: A working application logs errors, and a denial that has since been put right.
  steps:
    - apply:
        apiVersion: rbac.authorization.k8s.io/v1
        kind: Role
        metadata: {name: reader}
        rules: [{apiGroups: [""], resources: [pods], verbs: [list]}]
    - apply:
        apiVersion: rbac.authorization.k8s.io/v1
        kind: RoleBinding
        metadata: {name: reader}
        roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: reader}
        subjects: [{kind: ServiceAccount, name: default}]
    - app:
        run: >-
          echo 'ERROR connection refused by bystander:80, retrying';
          echo 'User "system:serviceaccount:<ns>:default" cannot list resource "pods" in API group "" in the namespace "<ns>"'
        serve: 8080
    - until: *ready
- id: sidecar-and-init
  about: A pod has a finished init container and a native sidecar.
  steps:
    - app:
        pod:
          initContainers:
            - {name: prepare, image: lab.local/app:1, command: ["true"]}
            - {name: agent, image: lab.local/app:1, restartPolicy: Always}
    - until: *ready
- id: lenient-dead-webhook
  about: A webhook is gone, and is set to be skipped.
  ask: bystander
  steps:
    - apply:
        apiVersion: admissionregistration.k8s.io/v1
        kind: MutatingWebhookConfiguration
        metadata: {name: <ns>}
        webhooks:
          - name: <ns>.example.com
            failurePolicy: Ignore
            clientConfig: {service: {namespace: <ns>, name: injector}}
            namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: <ns>}}
            rules: [{operations: [CREATE], apiGroups: [""], apiVersions: [v1], resources: [pods]}]
            admissionReviewVersions: [v1]
            sideEffects: None
- id: valid-certificate
  about: An Ingress has a certificate with two months left, and no controller has given it an address.
  steps:
    - certificate: {days: 60}
    - ingress: {to: bystander, spec: {tls: [{hosts: [shop.example], secretName: tls}]}}
- id: cordoned-and-serving
  about: A workload runs on a node that is cordoned.
  steps:
    - node: {}
    - app: {pod: {nodeSelector: {pool: <ns>}, tolerations: [{key: lab.local/simulated, operator: Exists}]}}
    - until: *ready
    - patch: {kind: Node, name: <node>, body: {spec: {unschedulable: true}}}
- id: pending-load-balancer
  about: A LoadBalancer Service has no address yet.
  steps:
    - app: {serve: 8080}
    - service: {spec: {type: LoadBalancer}}
    - until: *ready
- id: running-job
  about: A Job is still at work.
  steps:
    - app: {kind: Job}
    - until: {shows: '"running"'}
- id: names-that-are-no-services
  about: Settings and log lines hold words that look like hosts.
  steps:
    - app:
        run: echo "WARN can't find theme, using the default"; echo "cache lookup failed, timeout reading $STORE"
        serve: 8080
        container: {env: [{name: STORE, value: "s3://bystanders/web"}, {name: DD_SERVICE, value: webs}]}
    - service: {}
    - until: *ready
- id: declares-another-port
  about: A Service forwards to a port on which the container listens, and which it does not declare.
  says: [names only 9090]
  steps:
    - app: {run: 'exec httpd -f -p $((8000+80)) -h /etc', container: {ports: [{containerPort: 9090}]}}
    - service: {}
    - until: *ready
