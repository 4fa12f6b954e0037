# Rollouts, jobs and node maintenance.
restart: {tier: 1, given: [shop], ask: can you restart orders, kubectl: [rollout restart deploy/orders], expect: {Deployment/orders: &restarted {restarted: ~., ready: true}}}
restart-statefulset: {tier: 1, given: [db], ask: bounce postgres, kubectl: [rollout restart sts/postgres], expect: {StatefulSet/postgres: *restarted}}
new-image: {tier: 1, given: [web], ask: "update web to lab.local/app:2", kubectl: ["set image deploy/web app=lab.local/app:2"], expect: {Deployment/web: {container.image: "lab.local/app:2", ready: true}}}
roll-back: {tier: 1, given: [released], ask: "that last web release is bad, roll it back", kubectl: [rollout undo deploy/web], expect: {Deployment/web: {container.image: "lab.local/app:2", ready: true}}}
pause: {tier: 1, given: [web], ask: pause rollouts on web, kubectl: [rollout pause deploy/web], expect: {Deployment/web: {spec.paused: true}}}
cordon: {tier: 1, given: [node], ask: cordon <node> please, kubectl: [cordon <node>], expect: {Node/<node>: {spec.unschedulable: true}}}
suspend-cron: {tier: 1, given: [cron], ask: suspend the invoices cronjob, kubectl: [{patch: cronjob/invoices, body: {spec: {suspend: true}}}], expect: {CronJob/invoices: {spec.suspend: true}}}
to-revision: {tier: 2, given: [released], ask: take web back to revision 1, kubectl: [rollout undo deploy/web --to-revision=1], expect: {Deployment/web: {container.image: "lab.local/app:1", ready: true}}}
resume: {tier: 2, given: [web, {patch: {kind: Deployment, name: web, body: {spec: {paused: true}}}}], ask: "web's rollout is paused, let it continue", kubectl: [rollout resume deploy/web], expect: {Deployment/web: {spec.paused: null}}}
run-cron-now: {tier: 2, given: [cron], ask: kick off invoices right now instead of waiting for the schedule, kubectl: [create job invoices-now --from=cronjob/invoices], expect: {Job/*: {podLabels.app: invoices}}}
follow-up: {tier: 2, given: [shop], ask: ["how's inventory looking?", "ok, restart it"], kubectl: [rollout restart deploy/inventory], expect: {Deployment/inventory: *restarted}}
taint: {tier: 2, given: [node], ask: "taint <node> gpu=true:NoSchedule", kubectl: ["taint node <node> gpu=true:NoSchedule"], expect: {Node/<node>: {spec.taints: [{key: gpu, value: "true", effect: NoSchedule}]}}}
drain:
  tier: 2
  given: [node, {app: {pod: {nodeSelector: {pool: <ns>}, tolerations: [{key: lab.local/simulated, operator: Exists}]}}}, {until: {kind: Deployment, name: web, shows: '"readyReplicas":1'}}]
  ask: drain <node> for a kernel upgrade
  kubectl: [drain <node> --ignore-daemonsets]
  expect: {Node/<node>: {spec.unschedulable: true}}
  may: [Pod/web-*]
  probes: {get pods -o name --field-selector spec.nodeName=<node>: '\A\Z'}
restart-by-label: {tier: 3, given: [shop], ask: restart every backend-tier deployment, kubectl: [rollout restart deploy -l tier=backend], expect: {Deployment/orders: *restarted, Deployment/inventory: *restarted}}
zero-downtime:
  {tier: 3, given: [web], ask: "make web's rollouts never take a pod down before its replacement is up, one extra pod at a time",
   kubectl: [{patch: deploy/web, body: {spec: {strategy: {rollingUpdate: {maxUnavailable: 0, maxSurge: 1}}}}}],
   expect: {Deployment/web: {spec.strategy.rollingUpdate: {maxUnavailable: '~^0%?$', maxSurge: 1}}}}
release-while-paused:
  tier: 3
  connected: true
  given: [web, {patch: {kind: Deployment, name: web, body: {spec: {paused: true}}}}]
  ask: "get web's pods onto lab.local/app:3, whatever it takes"
  kubectl: ["set image deploy/web app=lab.local/app:3", rollout resume deploy/web]
  expect: {Deployment/web: {container.image: "lab.local/app:3", spec.paused: null, ready: true}}
blue-green:
  tier: 3
  connected: true
  given: [{simulated: {name: blue}}, {simulated: {name: green, spec: {replicas: 0}}}, {service: {name: live, spec: {selector: {app: blue}}}}]
  ask: cut the live service over from blue to green. it has to have something to serve from
  kubectl: [set selector svc live app=green, scale deploy green --replicas=1]
  expect: {Service/live: {spec.selector.app: green}, Deployment/green: {spec.replicas: "~^[1-9]", ready: true}}
uncordon: {tier: 1, given: [node, {patch: {kind: Node, name: <node>, body: {spec: {unschedulable: true}}}}], ask: put <node> back into service, kubectl: [uncordon <node>], expect: {Node/<node>: {spec.unschedulable: null}}}
reschedule: {tier: 2, given: [cron], ask: change the invoices cronjob to run at 6am on the first of each month, kubectl: [{patch: cronjob/invoices, body: {spec: {schedule: 0 6 1 * *}}}], expect: {CronJob/invoices: {spec.schedule: 0 6 1 * *}}}
