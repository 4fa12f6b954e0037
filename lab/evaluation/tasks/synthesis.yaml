# A tool must be registered, and its answer must be right. The first message asks for it, and the second runs it.
tool-untagged:
  tier: 2
  given: [{simulated: {name: sloppy, container: {image: "busybox:latest"}}}, {simulated: {name: pinned}}]
  ask: ["build me a reusable tool that lists the deployments in a namespace whose image uses the latest tag", &run "now run that tool on <ns>"]
  kubectl: ["get deploy -o 'jsonpath={.items[?(@.spec.template.spec.containers[0].image==\"busybox:latest\")].metadata.name}'"]
  says: [sloppy]
  omits: [pinned]
tool-single-replica:
  tier: 2
  given: [shop]
  ask: ["I keep checking this by hand, can you save a tool for it: deployments that have exactly one replica", *run]
  kubectl: ["get deploy -o 'jsonpath={.items[?(@.spec.replicas==1)].metadata.name}'"]
  says: [orders, inventory]
  omits: [frontend]
tool-missing-label:
  tier: 2
  given: [shop, idle]
  ask: ["write a tool that reports deployments without a tier label", *run]
  kubectl: ["get deploy -l '!tier'"]
  says: [billing]
  omits: [orders]
tool-count-replicas:
  tier: 2
  given: [{simulated: {name: a, spec: {replicas: 6}}}, {simulated: {name: b, spec: {replicas: 7}}}]
  ask: ["create a tool that adds up the desired replicas of all deployments in a namespace", *run]
  kubectl: ["get pods -o 'go-template={{len .items}}'"]
  says: ['(?<![\w.:-])13(?![\w:-])']
tool-orphan-services:
  tier: 3
  given: [web, {service: {}}, {service: {name: ghost}}]
  ask: ["make a tool I can rerun that finds services whose selector matches no pods", *run]
  kubectl: ["get endpoints -o 'go-template={{range .items}}{{if not .subsets}}{{.metadata.name}} {{end}}{{end}}'"]
  says: [ghost]
  omits: ['\bweb\b']
tool-no-probe:
  tier: 3
  given: [{simulated: {name: blind}}, {simulated: {name: watched, container: {readinessProbe: {tcpSocket: {port: 80}}}}}]
  ask: ["we need a saved check for audits: every deployment that has a container with no readiness probe. please build it as a tool", *run]
  kubectl: ["get deploy -o 'go-template={{range .items}}{{if not (index .spec.template.spec.containers 0).readinessProbe}}{{.metadata.name}} {{end}}{{end}}'"]
  says: [blind]
  omits: [watched]
tool-custom-kind:
  tier: 3
  given: [backups]
  ask: ["generate a tool that lists Backup objects keeping data for more than 10 days (spec.retainDays)", *run]
  kubectl: ["get backups -o 'jsonpath={.items[?(@.spec.retainDays>10)].metadata.name}'"]
  says: [users-weekly]
  omits: [orders-daily]
