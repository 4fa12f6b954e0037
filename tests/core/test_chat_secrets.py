"""Secrets typed in chat, in the forms that people type them; and text that only looks like one."""

import pytest

from core.chat_secrets import masked_command, masked_text, without_echoes
from core.redaction import Redactor
from core.secret_names import HELD

VALUE = "Zq7xPlanted9"
REDACTOR = Redactor(b"key")
SECRET = "kind: Secret\n"


def masked(text, held=None):
    def hold(value):
        marker = f"held:{REDACTOR.fingerprint(value)}"
        (held if held is not None else {})[marker] = value
        return marker

    return masked_text(text, hold)


@pytest.mark.parametrize(
    "form",
    [
        "kubectl create \\\n secret generic a \\\n --from-literal=k=§",
        "kubectl create secret docker-registry a --docker-password §",
        "create a secret called db with user=bob, k=§",
        "create secret db with key url and value §",
        "set k to § in secret db",
        """kubectl patch secret db -p '{"stringData":{"a":"b","k":"§"}}'""",
        """kubectl patch secrets/db --type json -p '[{"op":"add","path":"/data","value":{"k":"§"}}]'""",
        SECRET + "stringData:\n# a comment\n  k: §\n",
        SECRET + '"stringData":\n  k: §\n',
        SECRET + "stringData:\nk: §\n",
        "kind: List\nitems:\n- stringData:\n    k: §\n  kind: Secret",
        "env:\n- value: §\n  name: DB_PASSWORD",
        "env:\n- name: DB_PASSWORD\n  value: |-\n    §\n",
        '{"value":"§","name":"DB_PASSWORD"}',
        "kubectl exec a -- mysql -uroot -p§",
        "kubectl exec a -- redis-cli -h db -a § info",
        "kubectl exec a -- curl -u bob:§ http://x",
        "Password for db is §",
        "bob:§@tcp(db:3306)/x",
        "<password>§</password>",
        "AccountKey=§",
    ],
)
def test_a_typed_secret_is_held_exactly_and_the_lines_stay(form):
    held, text = {}, form.replace("§", VALUE)
    result = masked(text, held)
    assert VALUE not in result
    assert VALUE in [held[marker] for marker in HELD.findall(result)]
    assert result.count("\n") == text.count("\n")


@pytest.mark.parametrize("value", ["hunter2x", VALUE])
@pytest.mark.parametrize(
    "form",
    [
        "I can't get kubectl create secret generic z --from-literal=a=§ to work",
        "what's wrong with kubectl create secret generic z --from-literal=a='§' then, isn't it right",
        'the admins\' command was "kubectl create secret generic z --from-literal=a=§" and it failed',
        'I ran "kubectl create secret generic z --from-literal=a=§" and it failed',
        "don't create a secret z with dsn=§",
        "kubectl create secret generic z --from-literal=redis=cache:6379,user=§,ssl=True",
        "kubectl create secret generic z --from-literal=a= §",
        "kubectl create secret generic z --from-literal a §",
        "echo -n § | kubectl create secret generic z --from-file=a=/dev/stdin",
        "the password for the db is §",
        "set the db password on web to §",
    ],
)
def test_a_secret_is_masked_in_talk_and_in_a_mistyped_command(form, value):
    assert value not in masked(form.replace("§", value))


@pytest.mark.parametrize("form", ["put § in the k1 secret under key a", "I'd like a secret z with dsn=§, tomorrow"])
def test_a_word_like_a_password_is_masked_where_a_secret_is_spoken_of(form):
    held = {}
    assert HELD.sub("§", masked(form.replace("§", VALUE), held)) == form
    assert [*held.values()] == [VALUE]


@pytest.mark.parametrize(
    ("line", "value"),
    [
        (r"""kubectl set env deploy/a DB_PASSWORD="x7\"Kq\\2\$" A=1""", 'x7"Kq\\2$'),
        (r"k set env deploy/a -e DB_PASSWORD=x7\'Kq2; k get pods", "x7'Kq2"),
        ("kubectl run a --image=b '--env=API_KEY=x7 Kq2'", "x7 Kq2"),
        ("kubectl create secret generic a --from-literal=k='x7Kq2'; kubectl get pods", "x7Kq2"),
        ("kubectl create secret generic a --from-literal=k='$(x7Kq2)'", "$(x7Kq2)"),
        ("kubectl create secret generic a --from-literal=k=$x7Kq2", "$x7Kq2"),
        ("kubectl create secret docker-registry a --docker-password \\\n  {x7Kq2}", "{x7Kq2}"),
    ],
)
def test_an_argument_is_held_as_a_shell_would_pass_it(line, value):
    held = {}
    assert "Kq" not in masked(line, held)
    assert [*held.values()] == [value]


@pytest.mark.parametrize(
    "text",
    [
        'open "/etc/passwd": permission denied',
        *("failed to read token: 401 Unauthorized", "error reading token: EOF", "token: expired", "pass=3 fail=0"),
        *("Basic Authentication failed", "GOOGLE_APPLICATION_CREDENTIALS=/var/key.json", "PWD=/app", "SORT_KEY=name"),
        *("couldn't find key password in Secret shop/db", "add the label team=shop to secret db", "mkdir -p /x/y"),
        "why can't web-7d9c5 read secret db-2 since 2026-01-02T03:04:05Z? CreateContainerConfigError at 1024Mi",
        "kubectl get secret db -o jsonpath={.data.myKey1}",
    ],
)
def test_evidence_that_holds_no_secret_is_left_readable(text):
    assert masked(text) == REDACTOR.text(text) == text


@pytest.mark.parametrize("start", ["", SECRET + "data: {"])
def test_the_longest_message_cannot_stall_the_edge(start):
    """A pattern that took quadratic time would run into the suite's time limit."""
    for unit in ("a", "mode is “") if start else ("mode is “",):
        assert masked(start + unit * (200_000 // len(unit)))


def test_a_message_with_too_many_secrets_is_refused(bot):
    reply = bot.ask(" ".join(f"password=abc{number}" for number in range(1001))).reply
    assert (reply.status, "more than 1,000" in reply.as_text()) == ("refused", True)


@pytest.mark.parametrize(
    ("text", "value"),
    [
        (SECRET + "stringData: &d\n  a: hunter2 # hunter1\n", "hunter2"),
        (SECRET + "stringData :\n  # a: hunter1\n  a: 'hunter''2'\n", "hunter'2"),
        (
            SECRET + "stringData:\n\xa0\xa0a: |\n\xa0\xa0\xa0\xa0hunter2\n\xa0\xa0\xa0\xa0hunter3\n",
            "hunter2\nhunter3\n",
        ),
        ((SECRET + 'stringData:\n  a: "hunter\\x32"\n').replace("\n", "\r"), "hunter2"),
        (SECRET + "metadata:\n  annotations:\n    x: &p hunter2\nstringData:\n  a: *p\n", "hunter2"),
        (SECRET + "stringData:\n  <<:\n    a: hunter2\n", "hunter2"),
        (SECRET + "stringdata:\n\ta: “hunter2 x”\n", "hunter2 x"),
        (SECRET + 'stringData:\n  a: "hunter2\nhunter3\n', '"hunter2'),
        ("{“kind”:“Secret”,“stringData”:{“a”:”hunter2\\n”}}", "hunter2\n"),
        ('data:\n  db_password: "hunter\\\\2"\n', "hunter\\2"),
        ("kubectl create secret generic a --from-literal=k='hunter2 hunter3", "'hunter2 hunter3"),
        ("create a secret s with user=hunter1,pass=hunter2", "hunter2"),
    ],
    ids=range(12),
)
def test_a_marker_stands_for_the_value_and_nothing_of_it_is_left(text, value):
    held = {}
    assert "hunter" not in masked(text, held)
    assert value in held.values()


@pytest.mark.parametrize(
    ("error", "shown"),
    [
        ("That line reads: a: correct horse battery", "That line reads: a: ***"),
        ("That line reads: a: correct horse batt…", "That line reads: a: *** *** ***…"),
        ("There is no shell here to fill in $defgh.", "There is no shell here to fill in $***."),
        ("That is not correct.", "That is not correct."),
    ],
)
def test_an_error_does_not_repeat_a_value_whole_or_in_part(error, shown):
    assert without_echoes(error, ["correct horse battery", "abc$defgh"]) == shown


@pytest.mark.parametrize(
    ("text", "values", "shown"),
    [
        (r"""k patch secret a -p '{"stringData": {"a": "x7\n"}}'""", ["x7\n", ": "], None),
        ("k create secret generic a --from-literal='a=x7 -- x7' # x7", ["x7 -- x7"], None),
        ("k exec a -- db -a x7a --password x7b -px7c", ["x7a", "x7b", "x7c"], "k exec a -- db -a § --password § -p§"),
        ("k run a -- sh -c 'TOKEN=x7;ls' # token=x7abc", ["x7"], "k run a -- sh -c 'TOKEN=§;ls' # token=§"),
    ],
)
def test_the_copy_of_a_command_keeps_its_code_and_none_of_its_values(text, values, shown):
    copy = HELD.sub("§", masked_command(text, values, lambda value: f"held:{REDACTOR.fingerprint(value)}"))
    assert "x7" not in copy
    assert shown in (None, copy)
