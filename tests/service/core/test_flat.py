import json

from hypothesis import given, settings
from hypothesis import strategies as st

from csarf_service.core.decode.decoder import Decoder
from csarf_service.core.decode.flat import FlatReader
from tests.service.samples import config

VALUES = st.none() | st.booleans() | st.integers(-(10**30), 10**30) | st.floats() | st.text("1n")
MESSAGES = st.dictionaries(st.sampled_from(["id", "label", "amount", "age", "country"]), VALUES)
DECODER = Decoder(config().fields)


def verdict(message):
    batch, errors = DECODER.transactions([json.dumps(message).encode()], [0.0], lambda _: "made")
    if errors:
        return errors[0].fault, errors[0].path
    return repr([c.tolist() for c in (batch.ids, batch.values, batch.labels, batch.categories)])


@given(MESSAGES)
@settings(max_examples=500)
def test_the_quick_way_reads_what_the_careful_way_does(message):
    assert verdict(message) == verdict(message | {"unknown": 1})


def test_only_the_usual_message_is_read_the_quick_way():
    reader = FlatReader(["a"], ["id"])

    assert reader.read([b'{"id": 7, "a": 2}']) == [(2, 7)]
    assert reader.read([b'{"a": "2"}', b'{"a": 2}', b'{"a": 2, "b": 1}']) == [None, (2, None), None]
    assert FlatReader(['a "b"'], []).read([b"{}"]) == [None]
