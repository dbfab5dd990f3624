"""SCRAM over TLS, and the ACLs that docs/kafka.md lists: enough, and each of them needed."""

import itertools
import re
from pathlib import Path

import pytest

from tests.apache_kafka.security import User, secure_settings
from tests.e2e.harness import run
from tests.e2e.roles import Deployment
from tests.service.samples import payments

pytestmark = pytest.mark.brokers("kafka")

DOC = Path(__file__).parents[2] / "docs" / "kafka.md"
ACL_ROW = re.compile(r"^\| (Topic|Group)s? (`.+?) \|(.*)", re.M)
PASSWORD = "hunter2-of-the-broker"
ROLES = "transactions", "labels", "served", "scores", "dead_letters"
LATE = {"labels": {"missing": "ignore"}}
COLUMNS = "all", "learner", "scorer", "replay"


@pytest.fixture(scope="module")
def keys(tmp_path_factory):
    return tmp_path_factory.mktemp("keys")


@pytest.fixture(scope="module")
def kafka_broker(start_kafka, keys):
    with start_kafka(settings=secure_settings(keys)) as broker:
        yield broker


@pytest.fixture
def user(broker, topics):
    for role in ROLES:
        broker.create_topic(topics.name(role), 1)
    return User(broker, topics.group, PASSWORD)


@pytest.fixture
def login(broker, topics, keys):
    """Sections of a config. Keywords change the client's settings, and None leaves one out."""

    def login(**changes):
        client = {
            "security.protocol": "SASL_SSL",
            "sasl.mechanism": "SCRAM-SHA-512",
            "sasl.username": topics.group,
            "sasl.password": PASSWORD,
            "ssl.ca.location": str(keys / "certificate.pem"),
        } | {key.replace("_", "."): value for key, value in changes.items()}
        return {
            "kafka": {"bootstrap_servers": broker.login_address},
            "kafka.client": {key: value for key, value in client.items() if value},
        }

    return login


def documented(topics, column, with_labels=True):
    """The ACLs in a column of the doc's table, on this test's topics and groups."""
    acls = []
    for kind, names, cells in ACL_ROW.findall(DOC.read_text()):
        cell = cells.split("|")[COLUMNS.index(column)]
        operations = re.findall("Read|Write|Describe", cell) * (with_labels or "(" not in cell)
        for name, operation in itertools.product(re.findall("`(.+?)`", names), operations):
            ours = topics.name(name.replace("-", "_"))
            ours = ours if kind == "Topic" else name.replace("csarf", topics.group)
            acls.append((kind.upper(), ours, operation.upper()))
    return sorted(acls, key=lambda acl: acl[2])  # Describe first, as it matters only at a start


def without(acls, lacking):
    """Describe stays, which shows that no lesser right would do."""
    kind, name, operation = lacking
    return {*acls, (kind, name, "DESCRIBE" if operation != "DESCRIBE" else operation)} - {lacking}


class Traffic:
    """A round has a transaction, a bad message and a label on Kafka, and a REST score and label."""

    def __init__(self, topics, learner, caller):
        self._topics, self._learner, self._caller, self._n_rounds = topics, learner, caller, 0

    def send(self):
        """Returns the reply to the label."""
        self._n_rounds += 1
        on_kafka, by_rest = ({"id": f"{way}{self._n_rounds}", "amount": 5} for way in "kr")
        self._topics.send([on_kafka, b"not JSON"])
        self._topics.send([{"id": on_kafka["id"], "label": 0}, b"not JSON"], "labels")
        self._caller.http.post("/v1/score", json=by_rest).raise_for_status()
        return self._label()

    def until_done(self):
        self._caller.until(lambda: self._label().is_success)
        self._learner.until_graded(2 * self._n_rounds)
        self._caller.until(
            lambda: len({s["id"] for s in self._topics.scores()}) == 2 * self._n_rounds
        )
        self._caller.until(lambda: len(self._topics.read("dead_letters")) >= 2 * self._n_rounds)
        self._caller.until(lambda: not self._caller.metric("csarf_waiting"))

    def _label(self):
        return self._caller.http.post("/v1/labels", json=[{"id": f"r{self._n_rounds}", "label": 1}])


@pytest.mark.parametrize("role", ["all", "learner", "scorer"])
def test_each_acl_of_a_role_is_needed_and_together_they_are_enough(
    tmp_path, topics, user, login, launch, write_config, serve, role
):
    acls, deployment = documented(topics, role), Deployment(launch, write_config)
    deployment.sections |= LATE
    user.allow_only(without(acls, acls[0]))
    if role == "all":
        ours = learner = serve(state={"checkpoint_seconds": 0.5}, **LATE | login())
    else:
        learner = deployment.start("learner", **login() if role == "learner" else {})
        scorer = deployment.start("scorer", **login() if role == "scorer" else {})
        ours = learner if role == "learner" else scorer
    traffic, n_told = Traffic(topics, learner, ours), 0

    assert len(acls) >= 7
    for acl in acls:
        user.allow_only(without(acls, acl))
        refusal = rf"'{acl[1]}'.*lacks an ACL"
        if not re.search(refusal, traffic.send().text):
            ours.until(lambda: re.search(refusal, ours.log[n_told:]))  # noqa: B023
        user.allow_only(acls)
        traffic.until_done()
        n_told = len(ours.log)

    config = tmp_path / ("csarf.toml" if role == "all" else f"{role}.toml")
    checked = run("check", "--config", config, "--role", role)
    assert "blocked" not in checked.stdout
    assert f"The group '{topics.group}'" in checked.stdout
    assert ours.stop() == 0
    assert PASSWORD not in ours.log


def test_the_acls_in_brackets_are_needed_only_under_labels(topics, user, login, learner_of):
    user.allow_only(documented(topics, "all", with_labels=False))
    topics.send([*payments(5), b"not JSON"])
    learner_of(**login()).until_graded(5).stop()

    assert (len(topics.scores()), len(topics.read("dead_letters"))) == (5, 1)


def test_each_acl_of_replay_is_needed(tmp_path, topics, user, login, write_config, csarf):
    rows = "".join(f"t{n},{1_700_000_000 + n},{n},30,DE,{n % 2}\n" for n in range(10))
    (tmp_path / "ten.csv").write_text(f"id,ts,amount,age,country,label\n{rows}")
    config = write_config(schema={"time": "ts"}, **LATE | login())
    replay = "replay", "ten.csv", "--config", config, "--label-delay", "1s"
    acls = documented(topics, "replay")

    assert len(acls) == 2
    for acl in acls:
        user.allow_only(without(acls, acl))
        assert re.search(rf"'{acl[1]}'.*authorization failed", csarf(*replay, status=1).err, re.S)
    user.allow_only(acls)
    csarf(*replay)


def test_a_missing_topic_needs_create(broker, topics, user, login, learner_of):
    broker.delete_topic(topics.name("scores"))
    user.allow_only(acls := documented(topics, "all", with_labels=False))
    topics.send(payments(5))
    learner = learner_of(**login())

    assert "couldn't be created" in learner.until_waiting("missing_topic")
    user.allow_only([*acls, ("TOPIC", topics.name("scores"), "CREATE")])
    learner.until_graded(5)


def test_check_names_each_acl_that_it_can_see_is_missing(topics, user, login, write_config, csarf):
    config, acls = write_config(**LATE | login()), documented(topics, "all")
    for acl in acls:
        is_topic = acl[0] == "TOPIC"  # a group's Read shows only at a commit
        user.allow_only(without(acls, acl) if is_topic else set(acls) - {acl})
        blocked = re.findall("^blocked.*", csarf("check", "--config", config, status=1).out, re.M)

        assert [f"'{acl[1]}'" in line and "lacks an ACL" in line for line in blocked] == [True]


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"sasl_password": "a wrong one"}, "invalid credentials"),
        ({"sasl_mechanism": "PLAIN"}, "SCRAM-SHA-512"),
        ({"ssl_ca_location": None}, "certificate verify failed"),
        ({"security_protocol": None}, "security.protocol"),
        ({"security_protocol": "SASL_PLAINTEXT"}, "security.protocol"),
        ({"security_protocol": "SSL"}, "security.protocol"),
    ],
)
def test_a_login_that_fails_says_why(user, login, write_config, csarf, changes, words):
    output = csarf("check", "--config", write_config(**login(**changes)), status=1).out

    assert words in output
    assert PASSWORD not in output


@pytest.mark.parametrize("source", ["variable", "variable's file", "config's file"])
def test_a_password_can_stay_out_of_the_config(
    tmp_path, monkeypatch, topics, user, login, write_config, csarf, source
):
    user.allow_only(documented(topics, "all"))
    (secret := tmp_path / "password").write_text(f"{PASSWORD}\n")
    in_config = {"sasl_password_file": str(secret)} if source == "config's file" else {}
    if source == "variable":
        monkeypatch.setenv("CSARF_KAFKA__CLIENT__SASL_PASSWORD", PASSWORD)
    if source == "variable's file":
        monkeypatch.setenv("CSARF_KAFKA__CLIENT__SASL_PASSWORD_FILE", str(secret))
    config = write_config(**login(sasl_password=None, **in_config))

    assert "is new" in csarf("check", "--config", config).out


def test_serve_and_replay_name_a_failed_login(tmp_path, user, login, serve, csarf, caplog):
    (tmp_path / "one.csv").write_text("amount,age,country,label\n1.5,30,DE,0\n")
    service = serve(**login(sasl_password="a wrong one", debug="security"))
    replay = csarf("replay", "one.csv", status=1)

    assert "The login failed" in replay.err
    service.until(lambda: service.metric("csarf_waiting", cause="login_failed") == 1)
    assert "The login failed" in service.log
    assert "a wrong one" not in service.log + replay.err + caplog.text
