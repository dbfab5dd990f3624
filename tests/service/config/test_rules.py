"""Loading rules and their lists, and refusing mistakes."""

import itertools
import pickle

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from csarf.errors import InputError
from csarf_service.config import load_config
from csarf_service.config.reloading import ConfigSource, reload_config
from tests.service.samples import config

CARD, OTHER = "4532015112830366123", "0042"
HEAD = '[schema]\nnumeric = ["amount"]\ncategorical = ["country"]\nentities = ["card"]\n'
LISTED = '[[rules]]\nname = "stolen"\nfield = "{}"\nin_file = "list.txt"\ndecision = "block"\n'


def refusal(*rules):
    with pytest.raises(InputError) as error:
        config({"entities": ["card"]}, rules=list(rules))
    return str(error.value)


@pytest.mark.parametrize(
    ("when", "place", "cause"),
    [
        ("age > 1 AND\n  amont > 5", "line 2, column 3", "did you mean amount"),
        ("card_count_1hr > 5", "line 1, column 1", "did you mean card_count_1h"),
        ("label = 1", "line 1, column 1", "not a field that rules can read"),
        (f'card = "{CARD}"', "line 1, column 8", "single quotes"),
        ("country = DE", "line 1, column 11", "single quotes"),
        (f"card = '{CARD}", "line 1, column 8", "isn't closed"),
        (f"amount = '{CARD}'", "line 1, column 10", "a number is needed"),
        (f"amount = {CARD}", "line 1, column 10", "this many digits"),
        ("country > 5", "line 1, column 1", "country is text"),
        ("country = amount", "line 1, column 11", "country is text"),
        ("card = 4.53201E+15", "line 1, column 8", "card is text"),
        ("amount LIKE '1%'", "line 1, column 1", "LIKE is for"),
        ("amount > 5,000", "line 1, column 11", "valid SQL"),
        ("amount > 5k", "line 1, column", "A rule may have"),
        ("amount > 5 AND", "line 1, column 12", "valid SQL"),
        ("amount > 5; age > 1", "line 1, column 11", "one condition"),
        ("1 < amount < 5", "line 1, column 1", "chained"),
        ("amount = NULL", "line 1, column 1", "IS NULL"),
        ("country NOT IN ('DE', NULL)", "line 1, column 1", "IS NULL"),
        ("country = ''", "line 1, column 11", "IS NULL"),
        ("amount BETWEEN 9 AND 1", "line 1, column 16", "smaller number first"),
        ("amount / 0 > 1", "line 1, column 10", "zero"),
        ("amount > 1e999", "line 1, column 10", "finite"),
        ("age > 1 AND amount", "line 1, column 13", "compare it"),
        ("age > 1 AND SQRT(amount) > 1", "line 1, column 13", "isn't supported"),
        ("card IN (SELECT card FROM stolen)", "line 1, column 1", "IN takes"),
        ("DATE(" * 28 + "1" + ")" * 28, "line 1, column 1", "isn't supported"),
        ("country IN ['DE']", "line 1, column 12", "round brackets"),
        (" ", "line 1, column 1", "empty"),
        ("NOT " * 40 + "amount > 1", "line 1", "levels deep"),
        ("(" * 3000 + "amount > 1" + ")" * 3000, "line 1", "levels deep"),
        ("amount > 1" + " " * 20_000, "when is over", "20,000"),
    ],
    ids=lambda text: text[:24],
)
def test_a_mistake_in_the_sql_is_refused_with_the_rule_and_the_place(when, place, cause):
    message = refusal({"name": "mine", "when": when, "decision": "block"})

    assert "rule 'mine'" in message
    assert place in message
    assert cause in message
    assert CARD not in message


WORDS = """amount country card score t.* . , ( ) ( ) = <> < - * / % 1 1e 0.5 'x' "x" NULL TRUE AND
OR NOT IN IS BETWEEN LIKE ESCAPE ABS CASE WHEN SELECT ANY INTERVAL CAST AS :: [ ] ; ? @ /*"""


@settings(max_examples=500)
@given(
    st.sampled_from(["", "amount ", "card "]), st.lists(st.sampled_from(WORDS.split()), max_size=6)
)
def test_any_words_make_a_rule_or_a_message(start, words):
    try:
        config({"entities": ["card"]}, rules=[GOOD | {"when": start + " ".join(words)}])
    except InputError as error:
        assert "rule 'mine': when, line 1" in str(error)  # noqa: PT017


NOTED = "tok_9f3a, stolen", "tok_9f3a # stolen", f"{CARD} stolen", f"{CARD}|stolen"
GOOD = {"name": "mine", "when": "amount > 1", "decision": "block"}


@pytest.mark.parametrize(
    ("rules", "cause"),
    [
        ([GOOD, GOOD], "rule 'mine': rules 1 and 2 both have this name"),
        ([GOOD | {"decision": "deny"}], "rule 'mine': decision: Input should be 'approve'"),
        ([GOOD | {"wen": "x"}], "rule 'mine': wen is not a setting (did you mean when)"),
        ([GOOD | {"field": "card"}], "rule 'mine': give either when, or both field and in_file"),
        ([GOOD, {"when": "TRUE", "decision": "block"}], "rule 2: name is required"),
        ([GOOD | {"name": "a\nb"}], "printable"),
        ([GOOD | {"name": f"r{n}"} for n in range(1001)], "the limit is 1,000"),
    ],
)
def test_a_mistake_in_a_section_is_refused(rules, cause):
    assert cause in refusal(*rules)


@pytest.fixture
def load(tmp_path):
    def load(listed, field="card", text=None):
        if listed is not None:
            data = listed if isinstance(listed, bytes) else listed.encode()
            (tmp_path / "list.txt").write_bytes(data)
        (tmp_path / "csarf.toml").write_text(text or HEAD + LISTED.format(field))
        return load_config(tmp_path / "csarf.toml")

    return load


def test_single_brackets_are_explained(load):
    with pytest.raises(InputError, match="double brackets"):
        load(CARD, text=HEAD + LISTED.format("card").replace("[[rules]]", "[rules]"))


@pytest.mark.parametrize(
    "saved",
    [
        f"\ufeff{CARD}\r\n\r\n  {OTHER}\t\r\n",
        f"{CARD}\r{OTHER}",
        f"{CARD}\u200b\n\u200e{OTHER}",
        f"{CARD}\r\n{OTHER}\r\n".encode("utf-16"),
        f"\ufeff{CARD}\n{OTHER}".encode("utf-16-be"),
        f'"Card Number"\n"{CARD}"\n"{OTHER}"\n',
        f"card\n='{CARD}'\n".replace("'", '"') + f"'{OTHER}\n",
        f"# stolen, in May\n'{CARD}',\n{OTHER};;\n;;\n",
    ],
    ids=itertools.count(),
)
def test_a_list_as_people_save_it_is_the_clean_list(load, saved):
    assert load(saved).rules == load(f"{CARD}\n{OTHER}\n").rules != load(f"{CARD}\n42\n").rules


def test_a_list_of_categories_may_have_commas_and_any_spelling(load):
    listed = load('Rippin, Kub and Mann\n"a,""b"""\n5411.0\nTRUE\n', "country")
    values = listed.rules[0].predicate.condition.values

    assert all(text in values for text in ("Rippin, Kub and Mann", 'a,"b"', "5411", "true"))


@pytest.mark.parametrize(
    ("saved", "field", "cause"),
    [
        (None, "card", "list.txt can't be read: No such file"),
        ("\n\n", "card", "no values"),
        ("card\n", "card", "no values"),
        ("1\n4.53201E+15\n", "card", "line 2: a spreadsheet has rounded"),
        ("4,53201E+15\n", "card", "line 1: a spreadsheet has rounded"),
        (f"{CARD}.0\n", "card", "line 1: this number was saved as a float"),
        ("".join(f"45320151128303{n}0\n" for n in range(9)), "card", "all end in 0"),
        (f"card,why\n{CARD},stolen\n", "card", "line 1: it has more than one column"),
        (f"1\n{CARD}, stolen\n", "card", "line 2: it has more than one column"),
        (f"{CARD}  # stolen\n", "card", "line 1: it has more than one column"),
        (" ".join([CARD] * 500), "card", "line 1: it is too long"),
        *((line, "card", "more than one column") for line in NOTED),
        ("4532 0151 1283 0366", "card", "its digits are in groups"),
        (f"{CARD}\n".encode("utf-16") + b"\n4532015112830366\n", "card", "a line added"),
        ("Zürich".encode("cp1252"), "country", "not UTF-8"),
        (CARD.encode("utf-16-le"), "card", "not UTF-8"),
        ("amount\n5\nfive\n", "amount", "line 3: it is not a number"),
        (CARD, "amount", "isn't exact"),
        (CARD, "crad", "did you mean card"),
    ],
    ids=itertools.count(),
)
def test_a_list_that_would_be_misread_is_refused(load, saved, field, cause):
    with pytest.raises(InputError, match="rule 'stolen'") as error:
        load(saved, field)

    assert cause in str(error.value)
    assert "45320" not in str(error.value)


def test_a_config_needs_no_file_again_and_shows_no_card(load, tmp_path):
    rule = f'[[rules]]\nname = "one"\nwhen = "card = {CARD}"\ndecision = "block"\n'
    loaded = load(CARD, text=HEAD + LISTED.format("card") + rule)
    (tmp_path / "list.txt").unlink()

    copy = pickle.loads(pickle.dumps(loaded))

    assert CARD in copy.rules[0].predicate.condition.values
    assert CARD not in repr([copy, *(rule.predicate for rule in copy.rules)])


@pytest.fixture
def reload(load, tmp_path):
    def reload(before, after):
        running = load(CARD, text=before)
        (tmp_path / "csarf.toml").write_text(after)
        return reload_config(ConfigSource(tmp_path / "csarf.toml", {}), running)

    return reload


def test_a_reload_takes_what_it_may_and_names_the_rest(reload):
    before = HEAD + '[model]\nobjective = "macro_f1"\nn_models = 3\n'
    model = "[model]\nthreshold = 0.3\nn_models = 4\n[http]\nport = 1\napi_keys = ['k']\n"

    settings, changed, needs_restart = reload(before, HEAD + model + LISTED.format("card"))

    assert changed == ["model.objective", "model.threshold", "http.api_keys", "rules"]
    assert needs_restart == ["model.n_models", "http.port"]
    assert settings.model.arguments == {"n_models": 3, "threshold": 0.3}
    assert reload(before, before)[1:] == ([], [])


def test_a_reload_refuses_a_rule_on_a_field_that_the_service_lacks(reload):
    wider = HEAD.replace('"country"', '"country", "shop"') + LISTED.format("shop")
    with pytest.raises(InputError, match=r"rule 'stolen'.*needs a restart: schema.categorical"):
        reload(HEAD, wider)


def test_a_reload_never_takes_away_the_last_key(reload):
    with pytest.raises(InputError, match="never takes away the last key"):
        reload(HEAD + "[http]\nanalyst_keys = ['k']", HEAD + "[http]\nallow_unauthenticated = true")
