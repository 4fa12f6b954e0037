"""Secret variables in what a pod prints, for someone who may not read their values."""

import pytest

from cluster.pod_output import PodOutput
from cluster.pod_variables import Variables
from core.redaction import Redactor
from core.secret_names import HIDDEN

NAMES = {"DSN", "PIN", "SIGNING_PHRASE", "CODE"}
NAMED = Variables(secret=NAMES, unread=NAMES, plain={"MODE"})
UNNAMED = Variables(plain={"MODE"}, prefixes={""})  # `envFrom` a Secret that cannot be read
STAMP = "2026-01-02T03:04:05.123456789Z "

# What lies between « and » is hidden, and everything else stays.
PRINTED = [
    *(
        "DSN=«swordfish»",
        "PIN=«12»",
        "CODE=«12»",
        "PIN: «12»",
        "DSN = «swordfish»",
        "SIGNING_PHRASE=«correct horse a=b»",
    ),
    *('export DSN="«a \\" b»"', "export DSN='«it'\"'\"'s»'", 'declare -x PIN="«1»"', "DSN=$'«a\\nb»'", "+ PIN=«12»"),
    *('{"DSN": "«a b»", "MODE": "fast"}', '{"PIN":«1234»,"MODE":"fast"}', "{'DSN': '«a b»', 'MODE': 'fast'}"),
    *('{"msg":"{\\"DSN\\":\\"«a b»\\"}"}', '[{"name":"DSN","value":"«a b»"}]', "  DSN: '«a b»',", '"DSN" => "«a»"'),
    *("level=info dsn=«swordfish» took=3ms", 'msg=connecting dsn="«a b»" try=2', "starting with --dsn=«x» now"),
    *("cannot reach DSN=«pg://db/x»: connection refused", "using SIGNING_PHRASE=«correct horse» MODE=fast"),
    *("using dsn=«host=db user=app sslkey=x»", "config.dsn: «a b»", "MODE=fast\0DSN=«a b»\0HOME=/root\0"),
    "MODE=fast\nDSN=«one»\n«two words»\n«k=v»\nHOME=/root\nserver is ready",
    'declare -x DSN="«one»\n«two»\n«three»"\ndeclare -x MODE="fast"',
    "DSN: |\n  «one»\n  «two»\nMODE: fast",
    "starting\nDSN=«{»\n  «'a': 1»\n«}»\nlistening on 80",
    "DSN=«ZQml92»\n«ZQml93»\n«4821-7730»\nready",
    "MODE=fast\nDSN=«x»\nTraceback (most recent call last):\n  File app.py, line 3\npanic: no disk\nMODE=fast\nHOME=/",
    "MODE=fast\nDSN=«x»\nlevel=error msg=timeout\nKeyError: 'a'\nMODE=fast\nHOME=/",
    "DSN=«x»\nconnecting\nit failed\nDSN=«x»\nconnecting\nit failed",
]
ORDINARY = [
    *(
        "ERROR: connection refused",
        "INFO: ready",
        "ERR_REFUSED: db is down",
        "level=info msg=started port=8080",
        '{"level":"info","n":3}',
    ),
    *(
        "MODE=fast",
        "PATH=/bin",
        "PWD=/",
        "HOSTNAME=web-0",
        "KUBERNETES_PORT=tcp://10.0.0.1:443",
        "WEB_SERVICE_HOST=10.0.0.2",
    ),
    *("sh: DSN: parameter not set", "DSN: unbound variable", "DSN is required", "KeyError: 'DSN'", "spin=3 ping: ok"),
    "level=error STATUS=503 ORDER_ID=991",
    *("GET /a?b=c 200", "dial tcp dsn:5432: i/o timeout", "FATAL:  role does not exist", "java.io.IOException: closed"),
]


def output(variables, values=()):
    return PodOutput(Redactor(b"key"), variables, values, False)


def plain(form):
    return form.replace("«", "").replace("»", "")


def shape(form):
    return "".join("§" if index % 2 else piece for index, piece in enumerate(form.replace("»", "«").split("«")))


@pytest.mark.parametrize("variables", [NAMED, UNNAMED], ids=["named", "unnamed"])
@pytest.mark.parametrize("form", PRINTED + ORDINARY)
def test_a_secret_variable_is_hidden_however_it_is_printed_and_nothing_else_is(variables, form):
    assert HIDDEN.sub("§", output(variables).text(plain(form))) == shape(form)
    stamped = output(variables).lines(STAMP + line for line in plain(form).split("\n"))
    assert [HIDDEN.sub("§", line) for line in stamped] == [STAMP + line for line in shape(form).split("\n")]


@pytest.mark.parametrize("name", ["signingPhrase", "signing-phrase", "signing.phrase", "Signing_Phrase"])
def test_a_name_is_recognised_in_any_spelling(name):
    assert HIDDEN.sub("§", output(NAMED).text(f"loaded {name}=x ok")) == f"loaded {name}=§ ok"


@pytest.mark.parametrize("variables", [NAMED, UNNAMED], ids=["named", "unnamed"])
@pytest.mark.parametrize(
    ("command", "form"),
    [
        (["env"], "MODE=fast\nDSN=«one»\n«the last lines»\n«INFO of it»\n"),
        (["printenv", "PIN"], "«12»\n"),
        (["sh", "-c", 'echo "${DSN}"'], "«a b»\n"),
        (["printenv", "MODE"], "fast\n"),
    ],
)
def test_a_command_that_prints_variables_does_not_show_the_secret_ones(variables, command, form):
    assert HIDDEN.sub("§", output(variables).of_command(command, plain(form))) == shape(form)


def test_a_known_part_of_a_value_does_not_leave_the_rest_readable():
    assert "tail" not in output(NAMED, ["swordfish"]).text("DSN=swordfish-tail")


def test_a_plain_setting_that_a_secret_holds_is_not_hidden_in_a_sentence():
    assert output(Variables(), ["production"]).text("listening in production") == "listening in production"


def test_a_short_known_value_is_hidden_where_it_stands_alone():
    assert HIDDEN.sub("§", output(Variables(), ["12"]).of_command(["cat", "/pin"], "12\n12 files")) == "§\n12 files"


@pytest.mark.parametrize("unit", ["DSN=", "DSN='\\'", "dsn=a ", "A_B: x\n", 'DSN="\n', "a=b\0", "a=b,", "DSN=a=b c "])
def test_the_longest_output_cannot_stall_a_worker(unit):
    """Anything quadratic would run into the suite's time limit."""
    assert output(UNNAMED).text(unit * (64_000 // len(unit)))
