"""The keys of the file. What their values may be is for the models to say, as it is in the admin."""

from functools import cache
from typing import Annotated, Any, ClassVar, Literal

from django.db.models import Model
from pydantic import BeforeValidator, ConfigDict, Field, create_model, model_validator

from agents.models import Agent, Hosting
from agents.models.hosted_definition import scalar_as_text
from alerts.channels import webhook_channels
from approvals.kinds.fields import Strict, without_nulls
from approvals.models import Kind
from approvals.models.kind import VERDICTS
from connectors import all_settings, secret_names
from connectors.oauth import OAuthSettings
from connectors.settings import COLUMNS, Setting
from formats.yaml_types import ExactText, Text, Texts, Whole, listed
from tenants.models import Tenant
from tenants.models.tenant import DRILL_ONE_IN, LEAST_SPOT_CHECK_SHARE


def _default(model: type[Model], name: str) -> Any:
    field: Any = model._meta.get_field(name)
    return field.default


Expression = Annotated[str, BeforeValidator(scalar_as_text)]
Dollars = Annotated[str, BeforeValidator(scalar_as_text)]  # Decimal would keep a float's binary error.


class Entry(Strict):
    model_config = ConfigDict(str_strip_whitespace=True)
    # Left out, each of these means no safeguard. Left empty, it was probably meant to be one.
    never_empty: ClassVar[tuple[str, ...]] = ()

    @model_validator(mode="before")
    @classmethod
    def _without_nulls(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        if empty := [name for name in cls.never_empty if name in data and data[name] is None]:
            raise ValueError(f"{empty[0]}: It is empty. Give it a value, or take the key out.")
        return without_nulls(cls, data)


class SpotChecksEntry(Entry):
    """The model has other names for these keys, so their ranges are checked here too, for the error's sake."""

    share: Annotated[
        float, Field(ge=LEAST_SPOT_CHECK_SHARE, le=1, allow_inf_nan=False), BeforeValidator(scalar_as_text)
    ]


class DrillsEntry(Entry):
    one_in: Annotated[Whole, Field(ge=DRILL_ONE_IN[0], le=DRILL_ONE_IN[1])]
    show_names: bool = False


class TenantEntry(Entry):
    never_empty = ("require_totp", "require_sso", "spot_checks", "drills")

    slug: Text
    name: Text | None = None
    timezone: str = "UTC"
    undo_seconds: Whole = _default(Tenant, "undo_seconds")
    language: str = "en"
    store_content: bool = True
    require_totp: bool = False
    require_sso: bool = False
    retention_days: Whole | None = None
    spot_checks: SpotChecksEntry | None = None
    drills: DrillsEntry | None = None

    def columns(self) -> dict[str, Any]:
        return self.model_dump(exclude={"spot_checks", "drills"}) | {
            "name": self.name or self.slug,
            "spot_check_share": self.spot_checks.share if self.spot_checks else None,
            "drill_one_in": self.drills.one_in if self.drills else None,
            "drills_show_names": bool(self.drills and self.drills.show_names),
        }


class MemberEntry(Entry):
    never_empty = ("limits", "daily_limits")

    email: str
    name: Text | None = None
    password: ExactText = ""
    roles: Annotated[list[Literal["supervisor", "admin", "auditor"]], BeforeValidator(listed)]
    teams: Texts = []
    limits: dict[str, Any] | None = None
    daily_limits: dict[str, Any] = {}


class ConnectionEntry(Entry):
    """`file_model` adds the settings that the connectors declare."""

    name: Text
    type: str
    url: str = ""
    idempotent: bool = False
    timeout_seconds: Whole | None = None


class LookupEntry(Entry):
    connection: Text
    tool: Text
    arguments: dict[str, Expression] = {}
    holds: Expression


class CheckEntry(LookupEntry):
    never_empty = ("on_fail",)

    name: Text = ""
    each: str = ""
    ok: Text = ""
    message: Text = ""
    show: Texts = []
    amounts: Texts = []
    customer_name: str = ""
    customer_id: str = ""
    on_fail: str = "warn"


class PollEntry(Entry):
    tool: Text
    arguments: dict[str, Expression] = {}


class OutcomeEntry(Entry):
    retry: Expression | None = None
    refused: Expression | None = None
    pending: Expression | None = None
    done: Expression | None = None
    poll: PollEntry | None = None
    give_up_after: Whole = _default(Kind, "give_up_after")

    def columns(self) -> dict[str, Any]:
        poll = self.poll or PollEntry(tool="")
        verdicts = self.model_dump(include=set(VERDICTS), exclude_none=True)
        return {
            "outcome": verdicts,
            "poll_tool": poll.tool,
            "poll_arguments": poll.arguments,
            "give_up_after": self.give_up_after,
        }


class KindEntry(Entry):
    never_empty = ("not_before",)

    name: Text
    extends: str = ""
    json_schema: dict[str, Any] = Field({}, alias="schema")
    line: str = ""
    fields: dict[str, Text] = {}
    checks: list[CheckEntry] = []
    lookup: LookupEntry | None = None
    due_in: Whole | None = None
    escalate_to: Text | None = None
    connection: Text
    tool: Text = ""
    arguments: dict[str, Expression] = {}
    editable: Texts = []
    errors_are_refusals: bool = False
    outcome: OutcomeEntry = OutcomeEntry()
    not_before: str = ""
    expires_in: Whole = _default(Kind, "expires_in")
    reject_reasons: Texts = []
    questions: Texts = []
    subject_url: str = ""


class Requirement(Entry):
    never_empty = ("approvals", "team")

    approvals: Whole = 1
    team: Text | None = None


class RuleEntry(Entry):
    never_empty = ("when",)

    name: Text
    kind: Text = ""
    when: Expression = ""
    require: Requirement | None = None
    reject: Text | None = None
    warn: Text | None = None
    auto_approve: bool = False
    batch: bool = False


class PriceEntry(Entry):
    name: Text
    input: Dollars
    output: Dollars
    cache_read: Dollars | None = None
    cache_write: Dollars | None = None


class Limits(Entry):
    steps_per_run: Whole | None = None
    steps_per_hour: Whole | None = None
    cost_per_run: Dollars | None = None
    cost_per_day: Dollars | None = None
    requests_per_minute: Whole = _default(Agent, "requests_per_minute")
    pending_proposals: Whole = _default(Agent, "pending_proposals")
    upload_mib_per_day: Whole = _default(Agent, "upload_mib_per_day")


class ModelEntry(Entry):
    connection: Text
    name: Text
    max_tokens: Whole = _default(Hosting, "max_tokens")


class HostingEntry(Entry):
    model: ModelEntry | None = None
    description: Text = ""
    instructions: Text = ""
    input: dict[str, Any] = {}
    output: dict[str, Any] = {}
    steps: list[Any] = []
    handoffs: list[Any] = []
    workers: Texts = []
    holding_phrases: Texts = []
    waiting_phrase: Text = ""


class AgentEntry(HostingEntry):
    name: Text
    key: ExactText | None = None
    kinds: Texts = []
    callback: Text | None = None
    answers_questions: bool = False
    reads: Texts = []
    writes: dict[str, Literal["allow", "approval"]] = {}
    limits: Limits = Limits()


class AlertChannelEntry(Entry):
    name: Text
    url: ExactText = ""
    topics: Annotated[list[Literal["new", "overdue", "attention"]], BeforeValidator(listed)] = [
        "new",
        "overdue",
        "attention",
    ]
    team: Text | None = None
    language: str | None = None


class SlackChannelEntry(AlertChannelEntry):
    channel: Text = ""


class SlackAppEntry(Entry):
    bot_token: ExactText
    app_token: ExactText = ""
    signing_secret: ExactText = ""
    api_url: str = ""


class TenantFile(Strict):
    tenant: TenantEntry
    members: list[MemberEntry] = []
    connections: list[ConnectionEntry] = []
    kinds: list[KindEntry] = []
    rules: list[RuleEntry] = []
    prices: list[PriceEntry] = []
    agents: list[AgentEntry] = []
    slack_app: SlackAppEntry | None = None


def file_model() -> type[TenantFile]:
    """The file's keys, with those that come from the registries."""
    return _file_model(tuple(all_settings().values()), tuple(webhook_channels()))


@cache
def _file_model(settings: tuple[Setting, ...], channels: tuple[str, ...]) -> type[TenantFile]:
    keys: dict[str, Any] = {
        each.name: (each.field.rebuild_annotation(), each.field.default if each.name in COLUMNS else None)
        for each in settings
    }
    oauth = create_model("OAuthEntry", __base__=Entry, **{name: keys[name] for name in OAuthSettings.declared()})
    # Shopify and Zendesk know their token URL, so their client's id and secret stand outside `oauth`.
    keys = {name: key for name, key in keys.items() if name not in oauth.model_fields or name in secret_names()}
    keys["oauth"] = (oauth | None, None)
    connection: Any = create_model("ConnectionEntry", __base__=ConnectionEntry, **keys)
    sections: dict[str, Any] = {"connections": (list[connection], [])}
    sections |= {name: (list[AlertChannelEntry], []) for name in channels} | {"slack": (list[SlackChannelEntry], [])}
    return create_model("TenantFile", __base__=TenantFile, **sections)
