"""How supervisors work on one proposal together. Neither change touches its terms or its approvals."""

from uuid import UUID

from django.utils.translation import gettext as _

from approvals.assessment.authority import Authority
from approvals.errors import Conflict, Invalid
from approvals.lifecycle.locks import locked
from approvals.lifecycle.preconditions import require_state, require_supervisor, written_reason
from approvals.lifecycle.queries import standing_approvals
from approvals.lifecycle.write import change
from approvals.models import Proposal, State
from approvals.tenant_config import config_of
from tenants.models import Member


def add_note(member: Member, proposal_id: UUID, *, text: str) -> Proposal:
    with locked(proposal_id) as proposal:
        require_supervisor(member)
        if proposal.erased_at:
            raise Conflict(_("This proposal's personal data was erased."))
        note = written_reason(text, if_missing=_("Type the note."))
        change(proposal, "noted", {"notes": proposal.notes + 1}, actor=member, text={"reason": note})
    return proposal


def pass_on(member: Member, proposal_id: UUID, *, version: int, team: str, text: str) -> Proposal:
    """Moves it to the queues of a team's members. It gives them no authority, and takes none from others."""
    config = config_of(member.tenant)
    with locked(proposal_id) as proposal:
        require_supervisor(member)
        require_state(proposal, config, version, State.PENDING)
        authority = Authority(proposal, config, standing_approvals(proposal))
        team_id = next((pk for pk, name in config.teams.items() if name == team), None)
        if team_id is None or not authority.candidates_in(team_id):
            raise Invalid([("team", _("Choose a team in which someone can approve this."))])
        note = {"reason": written_reason(text, if_missing="")} if text.strip() else {}
        proposal.passed_to_id = team_id
        values = authority.columns() | {"passed_to_id": team_id, "notes": proposal.notes + len(note)}
        change(proposal, "passed", values, actor=member, data={"team": team}, text=note)
    return proposal
