"""A run in which little happened breaks no promise, so it must not pass either."""

from tests.chaos.targets import PROBE

# The stories lead to about 88% approved, and the targets pay all but a few of those.
LEAST_SHARE = 0.7


def gaps(size, struck, behaviours, cases, effects):
    cases = [case for case in cases if not case.order.startswith(PROBE)]
    yield from (f"The fault {name} never struck." for name, count in struck.items() if not count)
    yield from (
        f"The targets never had a {name}."
        for name in ("reply dropped", "repeat recognised", "202", "poll")
        if not behaviours[name]
    )
    if not any(click.verdict and not (click.acknowledged or click.in_doubt) for case in cases for click in case.clicks):
        yield "No supervisor lost a race."
    paid = {effect.payload["order_id"] for effect in effects}
    if not any(case.twin and {case.order, case.twin.order} <= paid for case in cases):
        yield "No twins were paid."
    counts = {
        "approved": sum(any(c.acknowledged and c.verdict == "approve" for c in case.clicks) for case in cases),
        "paid": sum(case.order in paid for case in cases),
    }
    yield from (f"Only {count} of {size} were {name}." for name, count in counts.items() if count < size * LEAST_SHARE)
