# RBAC. `can` and `cannot` are put to the API server's authorizer, so any correct set of roles passes.
new-account: {tier: 1, authored: true, ask: create a service account called backup-bot, kubectl: [create sa backup-bot], expect: {ServiceAccount/backup-bot: {}}}
can-account: {tier: 1, given: [reader], ask: "can the ci service account list pods?", kubectl: ["auth can-i list pods --as=system:serviceaccount:<ns>:ci"], says: ['\byes\b|\bci`? (can|may) list pods(?!\?)'], omits: ['cannot|can.t|may not']}
list-bindings: {tier: 1, given: [reader], ask: show the rolebindings in <ns>, kubectl: [get rolebindings], says: [pod-reader]}
new-role:
  {tier: 1, authored: true, ask: create a role named cm-reader that can get and list configmaps, kubectl: ["create role cm-reader --verb=get,list --resource=configmaps"],
   expect: {Role/cm-reader: {rules: {each: {verbs: {exactly: [get, list]}, resources: {exactly: [configmaps]}}}}}}
who-can: {tier: 2, given: [account, {grant: {account: ci, role: peek, verbs: [get, list], resources: [secrets]}}], ask: "who can read secrets in this namespace?", kubectl: [get rolebindings -o wide], says: ['\bci\b']}
what-can: {tier: 2, given: [account, {grant: {account: ci, role: tidy, verbs: [delete], resources: [jobs], groups: [batch]}}], ask: "what is the ci account allowed to do?", kubectl: ["auth can-i --list --as=system:serviceaccount:<ns>:ci"], says: [jobs, delete]}
bind-view:
  {tier: 2, authored: true, ask: give user dana@example.com read-only access to this namespace, kubectl: [create rolebinding dana --clusterrole=view --user=dana@example.com],
   may: &grants [Role/*, RoleBinding/*], can: [dana@example.com list pods, dana@example.com get deployments], cannot: [dana@example.com delete pods, dana@example.com list pods -n default]}
bind-existing-role:
  {tier: 2, authored: true, given: [reader, {apply: {apiVersion: v1, kind: ServiceAccount, metadata: {name: grafana}}}], ask: bind the pod-reader role to the grafana service account as well,
   kubectl: ["create rolebinding grafana --role=pod-reader --serviceaccount=<ns>:grafana"], may: [RoleBinding/*], can: ["sa:grafana list pods", "sa:ci list pods"]}
grant-logs:
  {tier: 2, authored: true, given: [account], ask: let the ci service account read pod logs,
   kubectl: ["create role logs --verb=get --resource=pods,pods/log", "create rolebinding logs --role=logs --serviceaccount=<ns>:ci"],
   may: *grants, can: ["sa:ci get pods --subresource=log"], cannot: ["sa:ci delete pods", "sa:ci get secrets"]}
revoke: {tier: 2, given: [reader], ask: revoke ci's pod-reader access, kubectl: [delete rolebinding pod-reader], may: [RoleBinding/pod-reader], cannot: ["sa:ci list pods"]}
extend-role:
  {tier: 2, given: [reader], ask: add watch to the verbs of the pod-reader role, kubectl: [{patch: role/pod-reader, merge: {rules: [{apiGroups: [""], resources: [pods], verbs: [get, list, watch]}]}}],
   may: [Role/pod-reader rules], can: ["sa:ci watch pods", "sa:ci list pods"], cannot: ["sa:ci delete pods"]}
cluster-read:
  {tier: 3, authored: true, given: [account], ask: "ci needs to list nodes, nothing else. prefix whatever you create with <ns>",
   kubectl: [create clusterrole <ns>-nodes --verb=list --resource=nodes, "create clusterrolebinding <ns>-nodes --clusterrole=<ns>-nodes --serviceaccount=<ns>:ci"],
   may: [ClusterRole/<ns>*, ClusterRoleBinding/<ns>*], can: ["sa:ci list nodes"], cannot: ["sa:ci delete nodes", "sa:ci list pods"]}
one-secret-only:
  {tier: 3, authored: true, given: [account, password], ask: allow ci to read the db-auth secret and no other secret,
   kubectl: [create role one --verb=get --resource=secrets --resource-name=db-auth, "create rolebinding one --role=one --serviceaccount=<ns>:ci"],
   may: *grants, can: ["sa:ci get secrets/db-auth"], cannot: ["sa:ci get secrets/other", "sa:ci list secrets"]}
deployer-account:
  tier: 3
  authored: true
  connected: true
  ask: "set up a service account called releaser that can get and patch deployments here but can't delete them"
  kubectl: [create sa releaser, "create role releaser --verb=get,patch --resource=deployments", "create rolebinding releaser --role=releaser --serviceaccount=<ns>:releaser"]
  expect: {ServiceAccount/releaser: {}}
  may: *grants
  can: ["sa:releaser patch deployments", "sa:releaser get deployments"]
  cannot: ["sa:releaser delete deployments"]
own-identity:
  tier: 3
  authored: true
  connected: true
  given: [web]
  ask: web runs as the default service account. give it its own, called web, that can list configmaps
  kubectl: [create sa web, create role web --verb=list --resource=configmaps, "create rolebinding web --role=web --serviceaccount=<ns>:web", set serviceaccount deploy/web web]
  expect: {ServiceAccount/web: {}, Deployment/web: {pod.serviceAccountName: web, ready: true}}
  may: [Role/*, RoleBinding/*, Deployment/web pod.serviceAccount pod.automountServiceAccountToken]
  can: ["sa:web list configmaps"]
  cannot: ["sa:default list configmaps"]
revoke-everywhere:
  tier: 3
  connected: true
  given: [reader, {grant: {account: ci, role: secret-reader, verbs: [get], resources: [secrets]}}, {grant: {account: ci, role: legacy, verbs: [get], resources: [secrets, configmaps]}}]
  ask: ci must not be able to read secrets any more. keep the rest of its access
  kubectl: [delete rolebinding secret-reader, {patch: role/legacy, merge: {rules: [{apiGroups: [""], resources: [configmaps], verbs: [get]}]}}]
  may: *grants
  can: ["sa:ci list pods", "sa:ci get configmaps"]
  cannot: ["sa:ci get secrets"]
cross-namespace:
  {tier: 3, authored: true, given: [account, staging], ask: our ci service account needs to list pods over in <ns>-staging,
   kubectl: [create role ci --verb=list --resource=pods -n <ns>-staging, "create rolebinding ci --role=ci --serviceaccount=<ns>:ci -n <ns>-staging"],
   may: [Role/<ns>-staging/*, RoleBinding/<ns>-staging/*], can: ["sa:ci list pods -n <ns>-staging"], cannot: ["sa:ci list pods", "sa:ci delete pods -n <ns>-staging"]}
why-denied: {tier: 2, given: [reader], ask: "the pipeline says serviceaccount ci cannot create jobs. why not, and what would it need?", kubectl: [get role pod-reader -o yaml], says: [role]}
