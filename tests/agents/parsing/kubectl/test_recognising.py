"""What counts as a command line, and what it is parsed to. Nothing here needs a cluster."""

import pytest

from agents.parsing.kubectl.chat_text import scripts_in
from agents.parsing.kubectl.recognising import commands_in
from core.errors import KubehandError, Refusal
from tool_store.read.pipes import Grep


def commands(text, bare=False):
    """The commands that need no cluster to tell them from prose. Raises what is wrong with them."""
    scripts, polite = scripts_in(text)
    found = commands_in(scripts[-1], (), bare, polite)
    for problem in (problem for command in found for problem in command.problems):
        raise problem
    return [] if any(command.doubtful or command.hesitant for command in found) else found


def parsed(text, bare=False):
    return [(command.verb.name, command.words, command.given, command.tail) for command in commands(text, bare)]


@pytest.mark.parametrize(
    "text",
    [
        "kubectl delete pod web --namespace shop",
        "k delete pod web -n shop",
        "Kubectl Delete pod web -n=shop",
        "delete pod web -nshop",
        "kubectl -n shop delete pod web",
        "kubectl delete --namespace=shop pod web",
        "$ kubectl delete pod web -n shop",
        "`kubectl delete pod web -n shop`",
        "```kubectl delete pod web -n shop```",
        "```bash\r\n$ kubectl delete pod web -n shop\r\n```",
        "kubectl delete pod \\\n  web \\ \n  -n shop",
        "kubectl delete pod “web” —namespace ‘shop’",
        "kubectl\xa0delete pod web –n shop\u200b",
        "# clear the stuck pod\nkubectl delete pod web -n shop  # it comes back",
        "please run kubectl delete pod web -n shop.",
        "Could you please run `kubectl delete pod web -n shop`? Thanks!",
        "run this:\n```\nkubectl delete pod web -n shop\n```\nthanks",
        "kubectl delete pod web -n shop 2>&1;",
    ],
)
def test_a_command_is_read_however_it_was_pasted(text):
    assert parsed(text) == [("delete", ["pod", "web"], {"namespace": ["shop"]}, [])]


@pytest.mark.parametrize(
    "text",
    [
        "get pods in shop",
        "scale checkout to 3",
        "scale deploy/checkout to 3 -n shop",
        "delete the old pods",
        "describe what is wrong",
        "restart cart",
        "k, thanks",
        "k sounds good",
        "kubectl is slow today",
        "don't run kubectl delete ns shop",
        "do not kubectl delete ns shop",
        "what would `kubectl drain n1` do?",
        "I ran kubectl delete pod web -n shop",
        "kubectl delete ns shop?",
        "kubectl delete pod web -n shop ?",
        "kubectl delete ns shop would be a disaster",
        "kubectl delete ns shop, but don't yet",
        "kubectl delete ns shop isn't safe, it's prod",
        "kubectl delete pod web --ignore-not-found tomorrow",
        "kubectl delete pods --all except web",
        "kubectl delete ns shop # not yet",
        "# never run this\nkubectl delete ns shop",
        "kubectl delete ns shop\nis what broke it",
        "`kubectl delete ns shop` broke it",
        "```\nkubectl delete ns shop\n```\nwait for my go",
        "if it crashes again:\nkubectl rollout undo deploy/web",
        "kubectl exec web -- rm -rf /data would lose everything",
        "kubectl exec web -- rm -rf /data isn't safe",
        "kubectl get pods --bogus is not working",
        "$ kubectl get pods\nNAME   READY\nweb    0/1",
        "helm upgrade web --install",
        "",
    ],
)
@pytest.mark.parametrize("bare", [False, True])
def test_a_sentence_is_not_a_command(text, bare):
    assert parsed(text, bare) == []


def test_words_with_no_prefix_or_flag_are_a_command_only_once_plain_words_have_had_their_turn():
    assert parsed("rollout status deploy web") == []
    assert parsed("rollout status deploy web", bare=True) == [("rollout status", ["deploy", "web"], {}, [])]


def test_each_line_and_each_part_of_a_line_is_a_command():
    assert [words for _, words, _, _ in parsed("k get a && k get b; k get c\n\nk get d |\n grep x")] == [
        *map(list, "abcd")
    ]


def test_what_follows_the_two_dashes_is_passed_on_untouched():
    [(_, words, given, tail)] = parsed("""kubectl exec -it web — sh -c 'echo $HOME | wc' --token "a \\"b\\"" thanks""")
    assert (words, given) == (["web"], {"stdin": ["true"], "tty": ["true"]})
    assert tail == ["sh", "-c", "echo $HOME | wc", "--token", 'a "b"', "thanks"]


def test_quotes_that_were_curled_inside_a_patch_are_straightened():
    assert parsed("kubectl patch cm a -p ‘{“data”:{“a”:”b”}}’")[0][2] == {"patch": ['{"data":{"a":"b"}}']}


@pytest.mark.parametrize(
    "text",
    [
        "kubectl apply -f - <<EOF\na: \\$1\nEOF",
        "cat <<'END' | kubectl apply -f -\na: $1\nEND\n",
        "kubectl apply -f - <<-EOF\n\ta: $1\n\tEOF",
        "$ kubectl apply -f - <<EOF\n> a: $1\n> EOF",
        "echo 'a: $1' | kubectl apply -f -",
    ],
)
def test_standard_input_comes_from_a_here_document_or_echo(text):
    assert [command.inputs for command in commands(text)] == [["a: $1\n"]]


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("kubectl get pods --show-lables", "--show-lables for get, so I did nothing. Did you mean --show-labels"),
        ("kubectl delete pod web -Z", "flag -Z"),
        ("kubectl get pods -namespace shop", "Did you mean --namespace"),
        ("kubectl get pods --as=admin", "I do not take --as: you always act as yourself"),
        ("kubectl --token abc get pods", "I do not take --token"),
        ("kubectl get pods --server=https://example.com", "I do not take --server"),
        ("kubectl --kubeconfig other get pods", "I do not take --kubeconfig"),
        ("kubectl get pods -w", "chat cannot stream"),
        ("kubectl edit deploy web -n shop", "Use patch"),
        ("kubectl port-forward svc/web 8080:80", "cannot hold a tunnel"),
        ("kubectl create token robot", "seen by everyone"),
        ("kubectl apply -k overlays/prod", "kustomize"),
        ("kubectl run a --image=b --overrides='{}'", "edit what that prints"),
        ("kubectl scale -f web.yaml --replicas=2", "name the objects as KIND/NAME"),
        ("kubectl delete pod $POD", "fill in $POD"),
        ('kubectl delete pod "$(whoami)"', "fill in $(whoami)"),
        ("kubectl apply -f - <<EOF\na: ${B}\nEOF", "write <<'EOF'"),
        ("kubectl get pods > pods.txt", "no files here"),
        ("kubectl get pods || true", "no shell here"),
        ("kubectl get pods -o json | jq .items", "-o jsonpath"),
        ("kubectl get pods -o name | xargs kubectl delete", "use a selector"),
        ("kubectl get pods | grep -r web", "flag -r for grep"),
        pytest.param("kubectl get pods\n" * 31, "more than 30 commands", id="many commands"),
        pytest.param("kubectl delete pods " + "a " * 3000, "more than 2,000 words", id="many words"),
    ],
)
def test_what_cannot_be_done_is_refused_by_name(text, said):
    with pytest.raises(Refusal) as refusal:
        parsed(text)
    assert said in str(refusal.value)


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("kubectl descibe pods", "Did you mean describe"),
        ("kubectl rollout", "history, pause, restart"),
        ("kubectl get pods -n", "-n needs a value"),
        ("kubectl delete pod web -n a -n b", "--namespace one value"),
        ("kubectl get pods -l 'app=web", "quote ' is never closed"),
        ("kubectl apply -f - <<EOF\na: b", "put EOF on a line of its own"),
    ],
)
def test_a_mistake_is_named(text, said):
    with pytest.raises(KubehandError) as error:
        parsed(text)
    assert said in str(error.value)


def test_a_pattern_that_backtracks_for_ever_elsewhere_finishes():
    [command] = commands("kubectl get pods | grep -E '^(a+)+$'")
    assert Grep(**command.filters[0]).apply(["a" * 5000 + "!", "aaa"]) == ["aaa"]


def test_a_dry_run_may_have_a_space_for_its_equals_sign():
    assert parsed("kubectl delete pod web --dry-run server") == [
        ("delete", ["pod", "web"], {"dry-run": ["server"]}, [])
    ]
