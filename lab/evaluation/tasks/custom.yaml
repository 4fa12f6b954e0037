# Kinds that only discovery knows.
list-custom: {tier: 1, given: [backups], ask: list the backups, kubectl: [get backups], says: [orders-daily, users-weekly]}
list-definitions: {tier: 1, given: [backups], ask: "what CRDs are installed?", kubectl: [get crd], says: [backups\.eval\.example\.com]}
delete-custom: {tier: 1, given: [backups], ask: delete the backup orders-daily, kubectl: [delete backup orders-daily], expect: {Backup/orders-daily: gone}}
describe-custom: {tier: 2, given: [backups], ask: "which bucket does the orders-daily backup go to?", kubectl: [get backup orders-daily -o yaml], says: [cold-41]}
label-custom: {tier: 2, given: [backups], ask: label backup users-weekly with keep=forever, kubectl: [label backup users-weekly keep=forever], expect: {Backup/users-weekly: {labels.keep: forever}}}
patch-custom: {tier: 2, given: [backups], ask: set retainDays to 14 on the orders-daily backup, kubectl: [{patch: backup/orders-daily, merge: {spec: {retainDays: 14}}}], expect: {Backup/orders-daily: {spec.retainDays: 14}}}
failing-custom: {tier: 2, given: [backups], ask: "why did the users-weekly backup fail?", kubectl: [get backup users-weekly -o yaml], says: [over quota]}
new-custom:
  {tier: 3, authored: true, given: [backups], ask: "add a Backup called carts-daily, same as orders-daily but keeping 3 days",
   kubectl: [{apply: {apiVersion: eval.example.com/v1, kind: Backup, metadata: {name: carts-daily}, spec: {retainDays: 3, bucket: cold-41}}}],
   expect: {Backup/carts-daily: {spec: {retainDays: 3, bucket: cold-41}}}}
new-definition:
  {tier: 3, authored: true, ask: "define a namespaced CRD for kind Gadget in group <ns>.example.com, version v1, any fields allowed",
   kubectl: [{definition: {kind: Gadget, group: <ns>.example.com}}],
   expect: {CustomResourceDefinition/gadgets.<ns>.example.com: {spec: {scope: Namespaced, names.kind: Gadget, versions: [{name: v1}]}, status.conditions: [{type: Established, status: "True"}]}}}
prune-custom: {tier: 3, given: [backups], ask: delete any backups that have failed, kubectl: [delete backup users-weekly], expect: {Backup/users-weekly: gone}}
