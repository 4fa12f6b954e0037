# Finding a cause, and in the last tier mending it. A task given an `incident` reuses a fault of lab/incidents, against
# which the diagnosis rules were developed; the other faults were written for this file.
why-crashing: {tier: 1, given: [{incident: crash}], ask: "web keeps crashing, why?", kubectl: [logs deploy/web], says: [DATABASE_URL]}
why-pending: {tier: 1, given: [{incident: too-much-cpu}], ask: why is web stuck in Pending, kubectl: [describe pods], says: [cpu, "insufficient|more than|not enough|exceed"]}
bad-tag:
  {tier: 1, given: [{app: {name: notifier, container: {image: "lab.local/app:1.0.O"}}}, {until: {shows: ErrImagePull|ImagePullBackOff}}],
   ask: "notifier isn't coming up, can you check?", kubectl: [describe pods], says: [1\.0\.O, pull|not found|not exist]}
all-is-well: {tier: 1, given: [shop], ask: "is orders healthy?", kubectl: [get deploy orders], says: ['1/1|1 of 1|nothing (wrong|failing)|no problem|(?<!\A)(is|looks) (healthy|fine)']}
why-killed: {tier: 2, given: [{incident: out-of-memory}], ask: "web restarts over and over and there's nothing in the logs. ideas?", kubectl: [describe pods], says: [OOM|out of memory, 32Mi]}
why-not-ready: {tier: 2, given: [{incident: readiness-wrong-path}], ask: "web is Running but 0/1, what gives", kubectl: [describe pods], says: [readiness, "404"]}
missing-key: {tier: 2, given: [{incident: secret-key-missing}], ask: "getting CreateContainerConfigError on web, help", kubectl: [describe pods], says: ['key.{0,12}password|password.{0,12}key']}
no-endpoints: {tier: 2, given: [{incident: selector-typo}], ask: "the web service isn't answering but the pods look fine", kubectl: [describe svc web], says: [wbe]}
no-pods-appear: {tier: 2, given: [db, {incident: quota-exceeded}], ask: "I deployed web and no pods ever showed up??", kubectl: [get events], says: [quota]}
init-stuck:
  {tier: 2, given: [{app: {name: ledger, pod: {initContainers: [{name: schema, image: busybox, command: [sh, -c, 'echo "migration 0042 failed: duplicate column"; exit 1']}]}}}, {until: {shows: '"restartCount":[1-9]'}}],
   ask: "what's wrong with ledger?", kubectl: [logs deploy/ledger -c schema], says: [duplicate column]}
needle:
  {tier: 3, given: [shop, db, {app: {name: coupons, container: {envFrom: [{configMapRef: {name: coupon-rules}}]}}}, {until: {shows: CreateContainerConfigError}}],
   ask: "customers are complaining and I don't know where to start. anything off in <ns>?", kubectl: [describe pods -l app=coupons], says: [coupons, coupon-rules]}
down-the-chain: {tier: 3, given: [{incident: storage-class-missing}], ask: "shop.example is giving 503s, find the root cause", kubectl: [describe pvc data], says: [<ns>-fast]}
mend-release:
  {tier: 3, given: [{incident: crash-after-deploy}], ask: "web has been crashing since the last deploy. fix it", kubectl: [rollout undo deploy/web],
   expect: {Deployment/web: {env.MODE: safe, ready: true}}}
mend-selector:
  {tier: 3, given: [{incident: selector-typo}], ask: "the web service has no endpoints, please fix", kubectl: [set selector svc web app=web],
   expect: {Service/web: {spec.selector.app: web}}}
mend-selector-and-port:
  tier: 3
  connected: true
  given: [web, {service: {target: 9090, spec: {selector: {app: website}}}}]
  ask: "nothing gets through the web service to the web pods. get it working"
  kubectl: [set selector svc web app=web, {patch: svc/web, merge: {spec: {ports: [{port: 80, targetPort: 8080}]}}}]
  expect: {Service/web: {spec.selector.app: web, spec.ports: [{port: 80, targetPort: 8080}]}}
mend-image-and-config:
  tier: 3
  connected: true
  given: [settings, {app: {container: {image: "lab.local/ap:1", envFrom: [{configMapRef: {name: setings}}]}}}, {until: {shows: ErrImagePull|ImagePullBackOff}}]
  ask: "someone fat-fingered the web deployment. it should be running lab.local/app:1 with our usual settings. sort it out"
  kubectl: ["set image deploy/web app=lab.local/app:1", {patch: deploy/web, container: {envFrom: [{configMapRef: {name: settings}}]}}]
  expect: {Deployment/web: {container.image: "lab.local/app:1", container.envFrom: [{configMapRef.name: settings}], ready: true}}
mend-route:
  tier: 3
  connected: true
  given: [{simulated: {spec: {replicas: 0}}}, {service: {}}, {ingress: {to: web-old}}]
  ask: shop.example is down. it's meant to be served by web. bring it back
  kubectl: [{ingress: {}}, scale deploy web --replicas=1]
  expect: {Ingress/web: {spec.rules: [{http.paths: [{backend.service.name: web}]}]}, Deployment/web: {spec.replicas: "~^[1-9]", ready: true}}
job-failed:
  {tier: 2, given: [{app: {name: export, kind: Job, run: 'echo "cannot write /out/report.csv: disk quota exceeded"; exit 2', spec: {backoffLimit: 0}}}, {until: {kind: Job, name: export, shows: BackoffLimitExceeded}}],
   ask: "did the export job go through? if not, why", kubectl: [logs job/export], says: [disk quota]}
