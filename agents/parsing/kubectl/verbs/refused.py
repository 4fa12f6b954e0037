"""What kubectl has and chat cannot, each with what to do instead."""

from agents.parsing.kubectl.command import VERBS, Verb

_AS_YOURSELF = "you always act as yourself here. To check someone else's access, ask: can alice delete pods in shop?"
_OWN_CONNECTION = "I only use the clusters and credentials that I am set up with. Choose a cluster with --context."
_NO_STREAM = "chat cannot stream. Leave it out and ask again later; after a change, I watch the result myself."
_RENDER_FIRST = "I do not run kustomize. Attach what `kubectl kustomize` prints."

REFUSED_FLAGS = {
    **dict.fromkeys(("--as", "--as-group", "--as-uid"), _AS_YOURSELF),
    **dict.fromkeys(
        ("--token", "--server", "-s", "--kubeconfig", "--cluster", "--user", "--username"), _OWN_CONNECTION
    ),
    **dict.fromkeys(("--password", "--client-key", "--client-certificate", "--tls-server-name"), _OWN_CONNECTION),
    **dict.fromkeys(("--certificate-authority", "--insecure-skip-tls-verify"), _OWN_CONNECTION),
    **dict.fromkeys(("-w", "--watch", "--watch-only"), _NO_STREAM),
    **dict.fromkeys(("-k", "--kustomize"), _RENDER_FIRST),
    **dict.fromkeys(
        ("-f", "--filename"),
        "this command reads no file here; name the objects as KIND/NAME, and give values as flags.",
    ),
    **dict.fromkeys(("-R", "--recursive"), "there are no folders here. Attach each file."),
    **dict.fromkeys(("--record", "--save-config"), "leave it out. Every change is in my audit log."),
    "--overrides": "add --dry-run=client -o yaml instead, edit what that prints, and paste it.",
    "--local": "to see a change without making it, use --dry-run.",
    "--attach": "chat has no terminal to attach. Leave it out, then read the pod's logs.",
    "--from-env-file": "give each line as --from-literal=KEY=VALUE.",
    "--template": "to pick out fields, use -o jsonpath=TEMPLATE or -o custom-columns.",
    "--client": "there is no kubectl here, only its syntax. `version` gives the server's.",
    "--resolve": "I show where a variable comes from. To see a ConfigMap's values, get it.",
    "--raw": "I only read objects by kind and name.",
    "--rm": "I cannot attach to a pod and remove it after. Run it with --restart=Never, read its logs, then delete it.",
    "--prune": "a plan names everything that it deletes. Delete those objects by name or selector.",
    "--validate": "every change is validated strictly, so that the card shows all that it does.",
    "--disable-eviction": "a drain here always honours disruption budgets. To override one, delete its pods by name.",
}

_REFUSED_VERBS = {
    "edit": "There is no editor in chat. Use patch, set image, set env or scale, or paste the YAML to apply.",
    "replace": "I do not replace objects whole. Use apply, or delete the object and then create it.",
    "port-forward": "Chat cannot hold a tunnel open. Try it from inside: kubectl exec POD -- wget -qO- localhost",
    "proxy": "Chat cannot hold a tunnel open. Use get or describe to read the API.",
    "attach": "Chat has no terminal to attach. Use logs, or run one command: kubectl exec POD -- COMMAND",
    "debug": "Chat has no terminal to debug in. Run one command at a time: kubectl exec POD -- COMMAND",
    "cp": "I do not copy files. To see a small one: kubectl exec POD -- cat PATH",
    "wait": "I do not wait in a command. Use rollout status or get; after a change, I watch the result myself.",
    "config": "There is no kubeconfig to look at or change here. Try `whoami`, `use CLUSTER NAMESPACE` or --context.",
    "auth whoami": "Say `whoami`, which also tells you what you can do here.",
    "create token": "A token would be seen by everyone here. Create it from a terminal.",
    "create secret tls": "Paste a Secret of type kubernetes.io/tls instead; I never show its values.",
    "apply edit-last-applied": "There is no editor in chat. See it with apply view-last-applied, then apply new YAML.",
    "apply set-last-applied": "I only set that annotation as part of an apply, which changes the object too.",
    "cluster-info dump": "That is too much for chat. Ask `what is broken?`, or use get, describe, events and logs.",
    "kustomize": _RENDER_FIRST,
}

VERBS.update({name: Verb(name, instead) for name, instead in _REFUSED_VERBS.items()})
