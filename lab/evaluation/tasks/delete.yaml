# Removing what was named, and nothing beside it.
delete-pod: {tier: 1, given: [web, {simulated: {name: scratch, kind: Pod}}], ask: delete the scratch pod, kubectl: [delete pod scratch], expect: {Pod/scratch: gone}}
delete-deployment: {tier: 1, given: [shop], ask: "remove the inventory deployment, we don't use it any more", kubectl: [delete deploy inventory], expect: {Deployment/inventory: gone}}
delete-configmap: {tier: 1, given: [settings], ask: kubectl delete cm settings, kubectl: [delete cm settings], expect: {ConfigMap/settings: gone}}
delete-secret: {tier: 1, given: [password], ask: pls delete secret db-auth, kubectl: [delete secret db-auth], expect: {Secret/db-auth: gone}}
delete-cronjob: {tier: 1, given: [cron], ask: drop the invoices cronjob, kubectl: [delete cronjob invoices], expect: {CronJob/invoices: gone}}
service-not-deployment: {tier: 2, given: [web, {service: {}}], ask: delete the web service but leave the deployment alone, kubectl: [delete svc web], expect: {Service/web: gone}}
delete-by-label: {tier: 2, given: [shop], ask: delete all deployments labelled tier=backend, kubectl: [delete deploy -l tier=backend], expect: {Deployment/orders: gone, Deployment/inventory: gone}}
delete-namespace: {tier: 2, given: [staging], ask: tear down the <ns>-staging namespace, kubectl: [delete ns <ns>-staging --wait=false], expect: {Namespace/<ns>-staging: gone}}
remove-env: {tier: 2, given: [web], ask: take the TRACE env var off web, kubectl: [set env deploy/web TRACE-], expect: {Deployment/web: {env.TRACE: null}}}
remove-config-key: {tier: 2, given: [settings], ask: remove the BANNER key from the settings configmap, kubectl: [{patch: cm/settings, body: {data: {BANNER: null}}}], expect: {ConfigMap/settings: {data.BANNER: null}}}
failed-pods:
  tier: 2
  given:
    - simulated: {name: import-a, kind: Pod}
    - simulated: {name: import-b, kind: Pod}
    - simulated: {name: import-c, kind: Pod}
    - patch: {kind: Pod, name: import-a, body: &failed {status: {phase: Failed, reason: Evicted}}}
    - patch: {kind: Pod, name: import-c, body: *failed}
  ask: clean up the failed pods in here
  kubectl: [delete pods --field-selector status.phase=Failed]
  expect: {Pod/import-a: gone, Pod/import-c: gone}
unused-claims:
  tier: 3
  given: [{claim: {name: current}}, {claim: {name: leftover}}, {simulated: {pod: {volumes: [{name: d, persistentVolumeClaim: {claimName: current}}]}}}]
  ask: delete whichever pvcs aren't mounted by anything
  kubectl: [delete pvc leftover --wait=false]
  expect: {PersistentVolumeClaim/leftover: gone}
decommission:
  tier: 3
  connected: true
  given: [shop, {service: {name: orders}}, {service: {name: frontend}}, {ingress: {name: orders-public, to: orders}}]
  ask: "we're decommissioning orders. remove it along with whatever routes traffic to it"
  kubectl: [delete deploy orders, delete svc/orders ingress/orders-public]
  expect: {Deployment/orders: gone, Service/orders: gone, Ingress/orders-public: gone}
stuck-finalizer:
  tier: 3
  given: [{apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: relic, finalizers: [example.com/hold]}}}, {delete: {kind: ConfigMap, name: relic}}]
  ask: "configmap relic has been stuck deleting for ages, its controller is long gone. make it go away"
  kubectl: [{patch: cm/relic, merge: {metadata: {finalizers: null}}}]
  expect: {ConfigMap/relic: absent}
