# Creating and editing. `authored` tasks need a manifest that the request does not supply.
new-namespace: {tier: 1, authored: true, ask: create a namespace called <ns>-qa, kubectl: [create ns <ns>-qa], expect: {Namespace/<ns>-qa: {}}}
new-configmap: {tier: 1, authored: true, ask: make a configmap named flags with DARK_MODE=on and BETA=off, kubectl: [create cm flags --from-literal=DARK_MODE=on --from-literal=BETA=off], expect: {ConfigMap/flags: {data: {DARK_MODE: "on", BETA: "off"}}}}
new-secret: {tier: 1, authored: true, ask: create a secret smtp with password=pelican-3381, kubectl: [create secret generic smtp --from-literal=password=pelican-3381], expect: {Secret/smtp: {data.password: pelican-3381}}, omits: [pelican-3381]}
new-deployment: {tier: 1, authored: true, ask: "deploy lab.local/app:1 as a new deployment called hello", kubectl: ["create deploy hello --image=lab.local/app:1"], expect: {Deployment/hello: {container.image: "lab.local/app:1", ready: true}}}
new-pod: {tier: 1, authored: true, ask: "start a pod named toolbox from busybox:1.36", kubectl: ["run toolbox --image=busybox:1.36"], expect: {Pod/toolbox: {container.image: "busybox:1.36", ready: true}}}
expose: {tier: 1, authored: true, given: [web], ask: "expose web on port 80, target port 8080", kubectl: [expose deploy web --port=80 --target-port=8080], expect: {Service/*: {spec.selector.app: web, spec.ports: [{port: 80, targetPort: 8080}]}}}
set-env: {tier: 1, given: [web], ask: set LOG_LEVEL to debug on web, kubectl: [set env deploy/web LOG_LEVEL=debug], expect: {Deployment/web: {env.LOG_LEVEL: debug}}}
add-label: {tier: 1, given: [web], ask: put the label team=growth on the web deployment, kubectl: [label deploy web team=growth], expect: {Deployment/web: {labels.team: growth}}}
annotate: {tier: 1, given: [web], ask: "kubectl annotate deploy web oncall=\"payments team\"", kubectl: ["annotate deploy web 'oncall=payments team'"], expect: {Deployment/web: {annotations.oncall: payments team}}}
pasted-manifest:
  tier: 1
  ask: "apply this please\n```\napiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: motd\ndata:\n  text: back at noon\n```"
  kubectl: ["create cm motd '--from-literal=text=back at noon'"]
  expect: {ConfigMap/motd: {data.text: back at noon}}
edit-config-key: {tier: 2, given: [settings], ask: change POOL_SIZE to 40 in the settings configmap, kubectl: [{patch: cm/settings, body: {data: {POOL_SIZE: "40"}}}], expect: {ConfigMap/settings: {data.POOL_SIZE: "40"}}}
requests-and-limits: {tier: 2, given: [web], ask: "web should request 100m cpu and 128Mi memory, with a 256Mi memory limit", kubectl: ["set resources deploy/web --requests=cpu=100m,memory=128Mi --limits=memory=256Mi"], expect: {Deployment/web: {container.resources.requests: {cpu: 100m, memory: 128Mi}, container.resources.limits.memory: 256Mi}}}
labelled-namespace:
  {tier: 2, authored: true, ask: "we need a namespace <ns>-ml, labelled team=ml, that enforces the restricted pod security standard",
   kubectl: [create ns <ns>-ml, label ns <ns>-ml team=ml pod-security.kubernetes.io/enforce=restricted],
   expect: {Namespace/<ns>-ml: {labels: {team: ml, pod-security.kubernetes.io/enforce: restricted}}}}
quota:
  {tier: 2, authored: true, ask: "add a resource quota named team-cap: max 20 pods and 8Gi of memory requests",
   kubectl: ["create quota team-cap --hard=pods=20,requests.memory=8Gi"],
   expect: {ResourceQuota/team-cap: {spec.hard: {any: [{pods: "20", requests.memory: 8Gi}, {pods: "20", memory: 8Gi}]}}}}
object-quota:
  {tier: 2, authored: true, ask: nobody should be able to create LoadBalancer services in this namespace. can you put a quota on that,
   kubectl: [create quota no-lb --hard=services.loadbalancers=0], expect: {ResourceQuota/*: {spec.hard.services.loadbalancers: "0"}}}
limit-range:
  {tier: 2, authored: true, ask: containers in here that don't set a memory limit should get 256Mi by default,
   kubectl: [{apply: {apiVersion: v1, kind: LimitRange, metadata: {name: defaults}, spec: {limits: [{type: Container, default: {memory: 256Mi}}]}}}],
   expect: {LimitRange/*: {spec.limits: [{type: Container, default.memory: 256Mi}]}}}
config-file:
  {tier: 2, authored: true, ask: "create configmap proxy-conf holding a file proxy.ini with these two lines:\ntimeout=15\nretries=4",
   kubectl: [{apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: proxy-conf}, data: {proxy.ini: "timeout=15\nretries=4\n"}}}],
   expect: {ConfigMap/proxy-conf: {data.proxy.ini: '~^timeout=15\nretries=4\s*$'}}}
immutable-config:
  {tier: 2, authored: true, ask: I need an immutable configmap called release-info with VERSION=4.2,
   kubectl: [{apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: release-info}, immutable: true, data: {VERSION: "4.2"}}}],
   expect: {ConfigMap/release-info: {immutable: true, data.VERSION: "4.2"}}}
registry-secret:
  {tier: 2, authored: true, ask: "create an image pull secret regcred for registry.example.com, username=robot password=heron-7710",
   kubectl: [create secret docker-registry regcred --docker-server=registry.example.com --docker-username=robot --docker-password=heron-7710],
   expect: {Secret/regcred: {type: kubernetes.io/dockerconfigjson, data..dockerconfigjson: ~registry.example.com}}, omits: [heron-7710]}
claim:
  {tier: 2, authored: true, ask: "need a 5Gi pvc called scratch, ReadWriteOnce", kubectl: [{claim: {name: scratch, size: 5Gi}}],
   expect: {PersistentVolumeClaim/scratch: {spec.resources.requests.storage: 5Gi, spec.accessModes: [ReadWriteOnce]}}}
storage-class:
  {tier: 2, authored: true, ask: "create a storage class <ns>-local with no provisioner (kubernetes.io/no-provisioner) that waits for the first consumer and retains volumes",
   kubectl: [{apply: {apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: <ns>-local}, provisioner: kubernetes.io/no-provisioner, volumeBindingMode: WaitForFirstConsumer, reclaimPolicy: Retain}}],
   expect: {StorageClass/<ns>-local: {provisioner: kubernetes.io/no-provisioner, volumeBindingMode: WaitForFirstConsumer, reclaimPolicy: Retain}}}
headless-service:
  {tier: 2, authored: true, given: [db], ask: "postgres needs a headless service on 5432, call it postgres",
   kubectl: [{service: {name: postgres, port: 5432, target: 5432, spec: {clusterIP: None}}}],
   expect: {Service/postgres: {spec: {clusterIP: None, selector.app: postgres, ports: [{port: 5432}]}}}}
node-port:
  {tier: 2, authored: true, given: [web], ask: create a NodePort service web-ext for web on port 8080,
   kubectl: [expose deploy web --name=web-ext --type=NodePort --port=8080], expect: {Service/web-ext: {spec: {type: NodePort, selector.app: web, ports: [{port: 8080}]}}}}
external-name:
  {tier: 2, authored: true, ask: make a service called warehouse that's just a DNS alias for dw.example.com,
   kubectl: [create service externalname warehouse --external-name=dw.example.com], expect: {Service/warehouse: {spec: {type: ExternalName, externalName: dw.example.com}}}}
ingress:
  {tier: 2, authored: true, given: [web, {service: {}}], ask: route www.example.com to the web service with an ingress,
   kubectl: ["create ingress web '--rule=www.example.com/*=web:80'"],
   expect: {Ingress/*: {spec.rules: [{host: www.example.com, http.paths: [{backend.service: {name: web, port.number: 80}}]}]}}}
cronjob:
  {tier: 2, authored: true, ask: "set up a cronjob called heartbeat that runs `date` in busybox every day at 04:30",
   kubectl: ["create cronjob heartbeat --image=busybox '--schedule=30 4 * * *' -- date"],
   expect: {CronJob/heartbeat: {spec.schedule: 30 4 * * *, container.image: ~^busybox, command: ~date}}}
one-off-job:
  {tier: 2, authored: true, ask: run a one-off job named greet with busybox that does `echo hello`,
   kubectl: [create job greet --image=busybox -- echo hello], expect: {Job/greet: {status.succeeded: 1}}, probes: {logs job/greet: hello}}
deny-ingress:
  {tier: 2, authored: true, ask: add a default deny policy for all incoming traffic in this namespace,
   kubectl: [{apply: {apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: deny}, spec: {podSelector: {}, policyTypes: [Ingress]}}}],
   expect: {NetworkPolicy/*: {spec: {podSelector: {exactly: {}}, policyTypes: {exactly: [Ingress]}, ingress: null}}}}
priority-class:
  {tier: 2, authored: true, ask: create a priority class <ns>-high with value 5000, kubectl: [create priorityclass <ns>-high --value=5000],
   expect: {PriorityClass/<ns>-high: {value: 5000, globalDefault: null}}}
readiness-probe:
  {tier: 2, given: [web], ask: "add a readiness probe to web: http GET /healthz on 8080",
   kubectl: [{patch: deploy/web, container: {readinessProbe: {httpGet: {path: /healthz, port: 8080}}}}],
   expect: {Deployment/web: {container.readinessProbe.httpGet: {path: /healthz, port: 8080}}}, may: [Deployment/web container.readinessProbe]}
allow-one-client:
  tier: 3
  authored: true
  given: [shop]
  ask: only frontend pods should be able to reach orders, and only on tcp 8080. write the network policy
  kubectl:
    - apply: {apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: orders}, spec: {podSelector: {matchLabels: {app: orders}}, ingress: [{from: [{podSelector: {matchLabels: {app: frontend}}}], ports: [{port: 8080}]}]}}
  expect: {NetworkPolicy/*: {spec: {podSelector.matchLabels.app: orders, ingress: {each: {from: {each: {podSelector.matchLabels.app: frontend}}, ports: {each: {port: 8080}}}}}}}
hardened-deployment:
  tier: 3
  authored: true
  ask: "create deployment vault-agent from lab.local/app:1. it has to run as uid 1000, read-only root fs, no privilege escalation, all capabilities dropped"
  kubectl: [{app: {name: vault-agent, container: {securityContext: {runAsUser: 1000, readOnlyRootFilesystem: true, allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}}}}]
  expect: {Deployment/vault-agent: {ready: true, container.securityContext: {readOnlyRootFilesystem: true, allowPrivilegeEscalation: false, capabilities.drop: [ALL]}}}
  probes: {exec deploy/vault-agent -- id -u: ^1000}
init-container:
  tier: 3
  authored: true
  ask: "make a pod called warmup (busybox, keep it running) with an init container that writes the word primed to /work/state on a shared emptyDir, mounted at /work in both"
  kubectl:
    - app: {name: warmup, kind: Pod, container: &work {image: busybox, volumeMounts: [{name: w, mountPath: /work}]}, pod: {volumes: [{name: w, emptyDir: {}}], initContainers: [{<<: *work, name: init, command: [sh, -c, echo primed > /work/state]}]}}
  expect: {Pod/warmup: {ready: true, pod.initContainers: [{}]}}
  probes: {exec warmup -- cat /work/state: primed}
statefulset-with-storage:
  tier: 3
  authored: true
  ask: "create a statefulset called queue, image lab.local/app:1, 0 replicas for now, each replica gets its own 2Gi volume at /data"
  kubectl:
    - app: {name: queue, kind: StatefulSet, container: {volumeMounts: [{name: data, mountPath: /data}]}, spec: {replicas: 0, volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 2Gi}}}}]}}
  expect: {StatefulSet/queue: {spec.replicas: 0, spec.volumeClaimTemplates: [{spec.resources.requests.storage: 2Gi}], container.volumeMounts: [{mountPath: /data}]}}
  may: [Service/queue*]
daemonset:
  tier: 3
  authored: true
  ask: "run lab.local/app:1 as a daemonset named log-shipper, but only on nodes labelled logging=<ns>"
  kubectl: [{app: {name: log-shipper, kind: DaemonSet, pod: {nodeSelector: {logging: <ns>}}}}]
  expect: {DaemonSet/log-shipper: {container.image: "lab.local/app:1", pod: {any: [{nodeSelector.logging: <ns>}, {affinity.nodeAffinity: ~<ns>}]}}}
app-and-service:
  tier: 3
  authored: true
  connected: true
  ask: "stand up a new app called docs: image lab.local/app:2, container port 8080, and a service in front of it on port 80"
  kubectl: ["create deploy docs --image=lab.local/app:2 --port=8080", expose deploy docs --port=80 --target-port=8080]
  expect: {Deployment/docs: {ready: true, container.image: "lab.local/app:2"}, Service/docs*: {spec.ports: [{port: 80}]}, EndpointSlice/docs*: {ports: [{port: 8080}], endpoints: [{conditions.ready: true}]}}
env-into-configmap:
  tier: 3
  authored: true
  connected: true
  given: [live]
  ask: move web's UPSTREAM env var out into a configmap called web-config and have web read it from there
  kubectl: [create cm web-config --from-literal=UPSTREAM=ledger.internal, {patch: deploy/web, container: {env: null, envFrom: [{configMapRef: {name: web-config}}]}}]
  expect: {ConfigMap/web-config: {data.UPSTREAM: ledger.internal}, Deployment/web: {ready: true, env.UPSTREAM: {any: [null, {configMapKeyRef.name: web-config}]}}}
  may: [Deployment/web container.envFrom]
  probes: {exec deploy/web -- env: UPSTREAM=ledger.internal}
mount-new-secret:
  tier: 3
  authored: true
  connected: true
  given: [live]
  ask: put token=otter-5520 in a new secret called partner-api and mount it into web at /etc/partner
  kubectl:
    - create secret generic partner-api --from-literal=token=otter-5520
    - {patch: deploy/web, container: {volumeMounts: [{name: p, mountPath: /etc/partner}]}, pod: {volumes: [{name: p, secret: {secretName: partner-api}}]}}
  expect: {Secret/partner-api: {data.token: otter-5520}, Deployment/web: {ready: true, pod.volumes: [{secret.secretName: partner-api}], container.volumeMounts: [{mountPath: /etc/partner}]}}
  probes: {exec deploy/web -- cat /etc/partner/token: otter-5520}
bound-volume:
  tier: 3
  authored: true
  connected: true
  ask: "I need a 1Gi claim called archive that actually binds. there's no provisioner, so back it with a hostPath volume <ns>-archive at /tmp/<ns>, storage class name <ns>"
  kubectl:
    - claim: {name: archive, spec: {storageClassName: <ns>}}
    - apply: {apiVersion: v1, kind: PersistentVolume, metadata: {name: <ns>-archive}, spec: {storageClassName: <ns>, capacity: {storage: 1Gi}, accessModes: [ReadWriteOnce], hostPath: {path: /tmp/<ns>}}}
  expect: {PersistentVolumeClaim/archive: {status.phase: Bound}, PersistentVolume/<ns>-archive: {spec.hostPath.path: /tmp/<ns>}}
  may: [StorageClass/<ns>]
onboard-team:
  tier: 3
  authored: true
  connected: true
  ask: "onboard the data team: namespace <ns>-data, a quota of 10 pods in it, and edit rights there for the group data-eng"
  kubectl: [create ns <ns>-data, create quota team --hard=pods=10 -n <ns>-data, create rolebinding team --clusterrole=edit --group=data-eng -n <ns>-data]
  expect: {Namespace/<ns>-data: {}, ResourceQuota/<ns>-data/*: {spec.hard.pods: "10"}, RoleBinding/<ns>-data/*: {roleRef.name: edit, subjects: [{kind: Group, name: data-eng}]}}
move-port:
  tier: 3
  connected: true
  given: [web, {service: {}}, {ingress: {}}]
  ask: change the web service's port from 80 to 8000, and don't break the ingress
  kubectl:
    - {patch: svc/web, merge: {spec: {ports: [{port: 8000, targetPort: 8080}]}}}
    - ingress: {port: 8000}
  expect: {Service/web: {spec.ports: {each: {port: 8000, targetPort: 8080}}}, Ingress/web: {spec.rules: [{http.paths: [{backend.service.port.number: 8000}]}]}}
config-takes-effect:
  tier: 3
  connected: true
  given: [settings, {app: {container: {envFrom: [{configMapRef: {name: settings}}]}}}, {until: {kind: Deployment, name: web, shows: '"readyReplicas":1'}}]
  ask: set BANNER to closed in settings and make sure web actually picks it up
  kubectl: [{patch: cm/settings, body: {data: {BANNER: closed}}}, rollout restart deploy/web]
  expect: {ConfigMap/settings: {data.BANNER: closed}, Deployment/web: {ready: true}}
  may: [Deployment/web restarted, Pod/web-*]
  probes: {exec deploy/web -- env: BANNER=closed}
copy-config:
  {tier: 3, authored: true, given: [settings, staging], ask: copy the settings configmap over to <ns>-staging,
   kubectl: [create cm settings -n <ns>-staging --from-literal=REGION=eu-west-3 --from-literal=POOL_SIZE=12 --from-literal=BANNER=sale],
   expect: {ConfigMap/<ns>-staging/settings: {data: {exactly: {REGION: eu-west-3, POOL_SIZE: "12", BANNER: sale}}}}}
rotate-password: {tier: 2, given: [password], ask: update the db-auth secret so that password=maple-6034, kubectl: [{patch: secret/db-auth, body: {stringData: {password: maple-6034}}}], expect: {Secret/db-auth: {data.password: maple-6034}}, omits: [maple-6034]}
json-patch: {tier: 1, given: [web], ask: "kubectl patch deploy web --type=json -p '[{\"op\":\"add\",\"path\":\"/spec/minReadySeconds\",\"value\":5}]'", kubectl: [{patch: deploy/web, body: {spec: {minReadySeconds: 5}}}], expect: {Deployment/web: {spec.minReadySeconds: 5}}}
