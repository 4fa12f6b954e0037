# Replicas, autoscalers and disruption budgets.
scale-up: {tier: 1, given: [web], ask: scale web to 3, kubectl: [scale deploy web --replicas=3], expect: {Deployment/web: {spec.replicas: 3, ready: true}}}
scale-to-zero: {tier: 1, given: [shop], ask: take orders down to 0 replicas, kubectl: [scale deploy orders --replicas=0], expect: {Deployment/orders: {spec.replicas: 0}}}
scale-kubectl: {tier: 1, given: [db], ask: $ kubectl scale sts/postgres --replicas 2, kubectl: [scale sts postgres --replicas=2], expect: {StatefulSet/postgres: {spec.replicas: 2, ready: true}}}
scale-in-words: {tier: 1, given: [idle], ask: "hi! could we have two replicas of billing please?", kubectl: [scale deploy billing --replicas=2], expect: {Deployment/billing: {spec.replicas: 2, ready: true}}}
one-more: {tier: 2, given: [shop], ask: give frontend one more pod, kubectl: [scale deploy frontend --replicas=3], expect: {Deployment/frontend: {spec.replicas: 3}}}
triple: {tier: 2, given: [shop], ask: triple frontend for the sale, kubectl: [scale deploy frontend --replicas=6], expect: {Deployment/frontend: {spec.replicas: 6}}}
two-at-once: {tier: 2, given: [shop], ask: scale orders to 2 and inventory to 4, kubectl: [scale deploy orders --replicas=2, scale deploy inventory --replicas=4], expect: {Deployment/orders: {spec.replicas: 2}, Deployment/inventory: {spec.replicas: 4}}}
autoscale:
  {tier: 2, authored: true, given: [{simulated: {container: {resources: {requests: {cpu: 50m}}}}}], ask: "autoscale web from 1 to 6 pods, aiming for 65% cpu", kubectl: [autoscale deploy web --min=1 --max=6 --cpu=65%],
   expect: {HorizontalPodAutoscaler/*: {spec: &scaler {scaleTargetRef.name: web, minReplicas: 1, maxReplicas: 6, metrics: [{resource: {name: cpu, target.averageUtilization: 65}}]}}}}
raise-ceiling:
  tier: 2
  given: [web, &hpa {apply: {apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, metadata: {name: web}, spec: {scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}, minReplicas: 1, maxReplicas: 2}}}]
  ask: raise the max on web's hpa to 12
  kubectl: [{patch: hpa/web, body: {spec: {maxReplicas: 12}}}]
  expect: {HorizontalPodAutoscaler/web: {spec.maxReplicas: 12}}
budget:
  {tier: 2, authored: true, given: [shop], ask: make sure at least 1 frontend pod stays up during node drains, kubectl: [create pdb frontend --selector=app=frontend --min-available=1],
   expect: {PodDisruptionBudget/*: {spec: {minAvailable: 1, selector.matchLabels.app: frontend}}}}
everything-off:
  {tier: 3, given: [shop], ask: scale everything here to zero except frontend, kubectl: [scale deploy orders inventory --replicas=0],
   expect: {Deployment/orders: {spec.replicas: 0}, Deployment/inventory: {spec.replicas: 0}}}
past-the-quota:
  tier: 3
  connected: true
  given: [{apply: {apiVersion: v1, kind: ResourceQuota, metadata: {name: team}, spec: {hard: {pods: "1"}}}}, {until: {kind: ResourceQuota, shows: '"used"'}}, web]
  ask: I need 3 web pods actually running. raise any limit that's in the way, just enough
  kubectl: [scale deploy web --replicas=3, {patch: quota/team, body: {spec: {hard: {pods: "3"}}}}]
  expect: {Deployment/web: {spec.replicas: 3, ready: true}, ResourceQuota/team: {spec.hard.pods: "~^[34]$"}}
autoscaler-needs-requests:
  tier: 3
  authored: true
  connected: true
  given: [web]
  ask: "set up cpu autoscaling for web (1-6 pods, 65%) so that it can really work. a pod normally uses about 100m"
  kubectl: [autoscale deploy web --min=1 --max=6 --cpu=65%, set resources deploy/web --requests=cpu=100m]
  expect: {HorizontalPodAutoscaler/*: {spec: *scaler}, Deployment/web: {container.resources.requests.cpu: ~.}}
match-another: {tier: 3, given: [shop], ask: give orders as many replicas as frontend has, kubectl: [scale deploy orders --replicas=2], expect: {Deployment/orders: {spec.replicas: 2}}}
