from infra import push
from tests.support.live import until


def test_changes_that_follow_closely_share_a_push_and_none_is_lost(committing, monkeypatch):
    pushed = []

    async def note(group, message):
        if group == "a-group":
            pushed.append(sorted(message["ids"]))

    monkeypatch.setattr(push, "push", note)
    monkeypatch.setattr(push, "GATHER_SECONDS", 0.5)
    push.publish_change("a-group", 1)
    until(lambda: pushed)
    for changed in (2, 3, 2):
        push.publish_change("a-group", changed)
    until(lambda: "3" in pushed[-1])
    assert pushed == [["1"], ["2", "3"]]
    push.publish_change("a-group", 4)
    until(lambda: pushed[-1] == ["4"])
