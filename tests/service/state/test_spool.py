import random

import pytest

from csarf.errors import InputError
from csarf_service.config import State
from csarf_service.state import spool
from csarf_service.state.spool import Answers, SpoolReader, SpoolWriter
from csarf_service.waiting import WaitReason
from tests.e2e.harness import files_limited_to


def answers(number, n_bytes=10):
    return Answers([str(number)], [b"s" * n_bytes], [b"served"])


def write(folder, numbers):
    """One life of the API. Returns its file."""
    writer = SpoolWriter(State(directory=folder))
    for number in numbers:
        writer.append(answers(number))
    return max(folder.glob("spool/*.spool"))


def read(reader, n_reads=5):
    return [int(found.ids[0]) for _ in range(n_reads) for found in reader.read()]


@pytest.mark.parametrize("seed", range(10))
def test_a_reader_goes_on_from_its_last_confirmation_and_skips_nothing(tmp_path, monkeypatch, seed):
    monkeypatch.setattr(spool, "_FILE_BYTES", 600)
    monkeypatch.setattr(spool, "_READ_BYTES", 250)
    rng, state = random.Random(seed), State(directory=tmp_path)
    writer, reader = SpoolWriter(state), SpoolReader(tmp_path)
    n_written = n_read = n_confirmed = 0
    for action in rng.choices(["write", "read", "confirm", "kill"], [10, 5, 2, 1], k=300):
        if action == "write":
            writer.append(answers(n_written, rng.randrange(300)))
            n_written += 1
        elif action == "read":
            found = read(reader, 1)
            assert found == list(range(n_read, n_read + len(found)))
            n_read += len(found)
        elif action == "confirm" and reader.has_unconfirmed:
            reader.confirm()
            n_confirmed = n_read
        elif action == "kill":
            if n_written and rng.random() < 0.5:  # in the middle of a write, so without a reply
                path = write(tmp_path, [-1])
                path.write_bytes(path.read_bytes()[: rng.randrange(path.stat().st_size)])
            writer, reader, n_read = SpoolWriter(state), SpoolReader(tmp_path), n_confirmed

    assert read(reader, 300) == list(range(n_read, n_written))
    assert reader.n_lost == 0
    reader.confirm()
    assert len(list(tmp_path.glob("spool/*.spool"))) == 1


def test_any_damaged_byte_is_counted_and_spares_the_other_files(tmp_path, caplog):
    second_starts = write(tmp_path, [0]).stat().st_size
    path = write(tmp_path, [1, 2, 3])
    write(tmp_path, [4])
    whole = path.read_bytes()
    for at in range(second_starts, second_starts + (len(whole) - second_starts) // 2):
        path.write_bytes(whole[:at] + bytes([whole[at] ^ 0x80]) + whole[at + 1 :])
        reader = SpoolReader(tmp_path)

        assert (read(reader), reader.n_lost) == ([0, 1, 4], 1)
    assert f"{path} is damaged" in caplog.text


def test_a_damaged_marker_only_repeats_scores(tmp_path):
    write(tmp_path, [0, 1])
    reader = SpoolReader(tmp_path)
    read(reader)
    reader.confirm()
    assert read(SpoolReader(tmp_path)) == []

    (tmp_path / "spool" / "sent").write_bytes(b"[1,")
    assert read(SpoolReader(tmp_path)) == [0, 1]


def test_a_write_that_the_disk_cuts_short_is_refused_and_hides_no_later_one(tmp_path):
    writer = SpoolWriter(State(directory=tmp_path))
    writer.append(answers(0))
    with files_limited_to(100), pytest.raises(WaitReason, match="can't be written"):
        writer.append(answers(1, 200))
    writer.append(answers(2))

    reader = SpoolReader(tmp_path)
    assert (read(reader), reader.n_lost) == ([0, 2], 0)


def test_a_file_of_a_later_format_is_refused(tmp_path):
    path = write(tmp_path, [0])
    path.write_bytes(path.read_bytes().replace(b"CSARFSPL\1", b"CSARFSPL\2"))

    with pytest.raises(InputError, match="later format version"):
        read(SpoolReader(tmp_path))
