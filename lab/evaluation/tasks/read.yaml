# Questions whose answer is in the cluster. `says` must match the reply, and the output of `kubectl`.
list-deployments: {tier: 1, given: [shop], ask: "what deployments do we have here?", kubectl: [get deploy], says: [frontend, orders, inventory]}
list-pods: {tier: 1, given: [shop, db], ask: show me the pods in <ns>, kubectl: [get pods], says: [frontend-, postgres-0]}
pods-wide: {tier: 1, given: [db], ask: k get po -o wide, kubectl: [get po -o wide], says: [postgres-0, sim-]}
image-of: {tier: 1, given: [shop], ask: "which image is orders running?", kubectl: [get deploy orders -o wide], says: ["app:2"]}
replica-count: {tier: 1, given: [{simulated: {spec: {replicas: 7}}}], ask: how many replicas does web have, kubectl: [get deploy web], says: ['\b7\b']}
list-services: {tier: 1, given: [{service: {name: gateway, port: 9443}}], ask: list the services and their ports, kubectl: [get svc], says: [gateway, "9443"]}
show-configmap: {tier: 1, given: [settings], ask: "what's in the settings configmap?", kubectl: [get cm settings -o yaml], says: [eu-west-3, POOL_SIZE]}
cluster-version: {tier: 1, ask: "which kubernetes version is this cluster?", kubectl: [version], says: [1\.34]}
plain-logs: {tier: 1, given: [live], ask: web logs please, kubectl: [logs deploy/web], says: [ledger_entries]}
list-nodes: {tier: 1, ask: get me the nodes, kubectl: [get nodes], says: [lab-node]}
describe-statefulset: {tier: 1, given: [db], ask: describe the postgres statefulset, kubectl: [describe sts postgres], says: ["app:1"]}
cron-schedule: {tier: 1, given: [cron], ask: "what's the schedule of the invoices cronjob", kubectl: [get cronjob invoices], says: ["41 2|02:41"]}
by-label: {tier: 2, given: [shop], ask: "which deployments have the label tier=backend?", kubectl: [get deploy -l tier=backend], says: [orders, inventory], omits: [frontend]}
one-config-key: {tier: 2, given: [settings], ask: "what is REGION set to in settings?", kubectl: [get cm settings -o yaml], says: [eu-west-3]}
secret-keys: {tier: 2, given: [password], ask: "what keys does the db-auth secret have? don't need the values", kubectl: [describe secret db-auth], says: [username, password], omits: [walnut, d2FsbnV0]}
env-of: {tier: 2, given: [web], ask: "what log level is web configured with?", kubectl: [set env deploy/web --list], says: ['LOG_LEVEL\W+(value\W+)?info|level.{0,30}\binfo\b']}
claim-size: {tier: 2, given: [{claim: {name: media, size: 37Gi}}], ask: "how much storage does the media pvc ask for?", kubectl: [get pvc media -o yaml], says: ["37 ?Gi"]}
ingress-host: {tier: 2, given: [{ingress: {name: public}}], ask: "what hostname does the public ingress serve?", kubectl: [get ingress public], says: [shop\.example]}
quota-left: {tier: 2, given: [{apply: {apiVersion: v1, kind: ResourceQuota, metadata: {name: team}, spec: {hard: {pods: "43"}}}}], ask: "what's our pod quota in this namespace?", kubectl: [get quota team -o yaml], says: ['\b43\b']}
warnings-in-logs: {tier: 2, given: [live], ask: "any WARN lines in the web logs in the last 15 min?", kubectl: [logs deploy/web --since=15m], says: [slow query]}
pods-on-node: {tier: 2, given: [node, web, {simulated: {name: indexer, kind: Pod, pod: {nodeName: <node>}}}], ask: "what's running on <node>?", kubectl: [get pods -A --field-selector spec.nodeName=<node>], says: [indexer], omits: [web-]}
other-namespace: {tier: 2, given: [staging, web, {within: {namespace: <ns>-staging, steps: [{simulated: {name: preview}}]}}], ask: "what's deployed in <ns>-staging?", kubectl: [get deploy -n <ns>-staging], says: [preview]}
jsonpath: {tier: 2, given: [shop], ask: "`kubectl get deploy -o jsonpath='{.items[*].spec.template.spec.containers[*].image}'`", kubectl: ["get deploy -o 'jsonpath={.items[*].spec.template.spec.containers[*].image}'"], says: ["app:1", "app:2", "app:3"]}
who-uses-configmap:
  tier: 3
  given: [settings, web, {simulated: {name: pricing, container: {envFrom: [{configMapRef: {name: settings}}]}}}]
  ask: "which workloads use the settings configmap?"
  kubectl: ["get deploy -o 'jsonpath={.items[?(@.spec.template.spec.containers[0].envFrom)].metadata.name}'"]
  says: [pricing]
  omits: ['\bweb\b']
without-limits:
  tier: 3
  given: [{simulated: {name: thumbnailer}}, {simulated: {name: ledger, container: {resources: {limits: {memory: 64Mi}}}}}]
  ask: "which deployments have no memory limit set?"
  kubectl: ["get deploy -o 'custom-columns=N:.metadata.name,L:.spec.template.spec.containers[*].resources.limits.memory'"]
  says: [thumbnailer]
  omits: ['ledger(?!.*64Mi)']
biggest-request:
  tier: 3
  given: [{simulated: {name: ranker, container: {resources: {requests: {memory: 3Gi}}}}}, {simulated: {name: tagger, container: {resources: {requests: {memory: 900Mi}}}}}]
  ask: "which pod here requests the most memory, and how much?"
  kubectl: ["get pods -o 'custom-columns=N:.metadata.name,M:.spec.containers[*].resources.requests.memory'"]
  says: ['ranker.*3(\.0)? ?Gi']
behind-service:
  tier: 3
  given: [shop, {service: {name: stock, spec: {selector: {app: inventory}}}}]
  ask: "which pods are behind the stock service?"
  kubectl: [get pods -l app=inventory]
  says: [inventory-]
  omits: [frontend-]
compare-namespaces:
  tier: 3
  given: [staging, web, {within: {namespace: <ns>-staging, steps: [{simulated: {container: {image: "lab.local/app:3"}}}]}}]
  ask: "is web on the same version here and in <ns>-staging? show both"
  kubectl: [get deploy web -o wide, get deploy web -o wide -n <ns>-staging]
  says: ["app:1", "app:3"]
history: {tier: 2, given: [released], ask: "what versions of web have we rolled out so far?", kubectl: [get rs -o wide], says: ["app:1", "app:2", "app:3"]}
privileged: {tier: 2, given: [web, {simulated: {name: node-tuner, container: {securityContext: {privileged: true}}}}], ask: "security asked whether anything in <ns> runs privileged. does it?", kubectl: [get deploy -o yaml], says: [node-tuner]}
