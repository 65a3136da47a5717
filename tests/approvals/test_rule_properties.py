"""What holds for any set of rules."""

from hypothesis import given, settings
from hypothesis import strategies as st

from approvals.cel import evaluate
from approvals.flags import obstacle
from approvals.models import Effect, Rule
from approvals.rules.engine import judge

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=150)

CONDITIONS = ["", "true", "false", "amount > 100.0", "amount <= 500.0", 'currency == "EUR"', "payload.gone", "amount"]


def rule_fields(effects):
    return st.fixed_dictionaries(
        {
            "effect": st.sampled_from(effects),
            "when": st.sampled_from(CONDITIONS),
            "approvals": st.integers(1, 4),
            "team_id": st.sampled_from([None, 1, 2]),
        }
    )


rule_sets = st.lists(rule_fields(list(Effect)), max_size=6).map(
    lambda found: [Rule(name=f"R{n}", message=f"M{n}", **fields) for n, fields in enumerate(found)]
)
scopes = st.fixed_dictionaries(
    {"amount": st.sampled_from([1.0, 100.0, 101.0, 501.0]), "currency": st.sampled_from(["EUR", "HUF"])}
).map(lambda known: evaluate.context(known | {"payload": {}}))


@seeded
@given(rule_sets, scopes, st.booleans(), st.data())
def test_the_order_of_rules_never_matters(rules, scope, needs_person, data):
    """Rules are applied in the order of their names, so it is the names that are shuffled."""

    def demands():
        ruling = judge(rules, scope, needs_person=needs_person)
        warnings = sorted((flag["code"], flag.get("blocks", False)) for flag in ruling.flags)
        return ruling.approvals, ruling.teams, warnings, bool(ruling.rejected_by), bool(ruling.approved_by)

    before = demands()
    for rule, name in zip(rules, data.draw(st.permutations([rule.name for rule in rules])), strict=True):
        rule.name = name
    assert demands() == before


@seeded
@given(
    rule_sets, scopes, st.booleans(), rule_fields([Effect.REQUIRE, Effect.WARN, Effect.REJECT]), st.sampled_from("AZ")
)
def test_adding_a_strict_rule_never_makes_anything_easier(rules, scope, needs_person, fields, name):
    before = judge(rules, scope, needs_person=needs_person)
    after = judge([*rules, Rule(name=name, message="Added", **fields)], scope, needs_person=needs_person)
    assert after.approvals >= before.approvals
    assert after.teams >= before.teams
    assert all(flag in after.flags for flag in before.flags)
    assert bool(after.rejected_by) >= bool(before.rejected_by)
    assert bool(obstacle(after.flags)) >= bool(obstacle(before.flags))
    assert bool(after.approved_by) <= bool(before.approved_by)


@seeded
@given(rule_sets, scopes)
def test_no_set_of_rules_approves_what_needs_a_person(rules, scope):
    ruling = judge([*rules, Rule(name="Auto", effect=Effect.AUTO_APPROVE)], scope, needs_person=True)
    assert ruling.approved_by is None
