import asyncio

from csarf_service.api.groups import RequestGroups


def groups_of(arrivals):
    """Each letter is a request, each on its own turn of the loop. A space is a turn without one."""
    answered = []

    def answer(bodies):
        answered.append(b"".join(bodies).decode())
        return bodies

    async def arrive():
        groups, replies = RequestGroups(answer), []
        for letter in arrivals:
            if letter != " ":
                replies.append(groups.join(letter.encode()))
            await asyncio.sleep(0)
        return await asyncio.gather(*replies)

    assert b"".join(asyncio.run(arrive())).decode() == arrivals.replace(" ", "")
    return answered


def test_a_group_closes_after_a_turn_without_a_request():
    assert groups_of("abc d") == ["abc", "d"]


def test_a_steady_flow_does_not_hold_a_group_open():
    assert groups_of("abcdefghijkl") == ["abcde", "fghij", "kl"]


def test_a_group_that_fails_is_tried_once_and_each_request_gets_the_error():
    tries, error = [], RuntimeError()

    def fail(bodies):
        tries.append(bodies)
        raise error

    async def together():
        groups = RequestGroups(fail)
        return await asyncio.gather(groups.join(b"a"), groups.join(b"b"), return_exceptions=True)

    assert asyncio.run(together()) == [error, error]
    assert tries == [[b"a", b"b"]]


def test_a_cancelled_request_is_not_scored_and_the_others_get_their_replies():
    scored = []

    async def together():
        groups = RequestGroups(lambda bodies: scored.extend(bodies) or bodies)
        groups.join(b"a").cancel()
        return await groups.join(b"b")

    assert asyncio.run(together()) == b"b"
    assert scored == [b"b"]
