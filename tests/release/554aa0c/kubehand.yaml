version: 1
clusters:
  lab: {}
people:
  engineer:
    slack: U00000001
    teams: 1d4a9c2a-b471-4d36-8caa-17d512704970
    terminal: engineer
    user: engineer
    groups: [release-370bfc20]
  colleague:
    slack: U00000002
    teams: 8248afb8-93ae-490a-b7dd-13bb5bc18fc4
    terminal: colleague
    user: colleague
    groups: [release-370bfc20]
  lead:
    slack: U00000003
    teams: ea271f5b-2ad6-44b9-bf1f-bf16d3b54b75
    terminal: lead
    user: lead
    groups: [release-370bfc20]
channels:
  - match: [C00000004, cut-off, "19:15532020677296b7@thread.tacv2"]
    namespaces: [release-370bfc20, release-370bfc20-cold]
    default_namespace: release-370bfc20
rules:
  - {kinds: ServiceAccount, verbs: create, approvers: [lead, colleague], approvals: 2, expires: 24h, notify: false}
  - {kinds: Secret, verbs: create, approvers: [lead], expires: 24h}
  - {approvers: [lead], expires: 24h, notify: false}
alerts:
  shop:
    slack: C00000004
    run_as: {user: alerts, groups: [release-370bfc20]}
verification: {settle: 1s, timeout: 2m}
audit: {retention: 18250d}
