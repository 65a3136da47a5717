"""Fills a database with altered copies of one real proposal, far faster than they could be submitted."""

from benchmarks.table.subject import Subject

WORDS = (
    "damaged late missing broken wrong twice cancelled returned faulty unwanted parcel kettle grinder invoice colour"
)
STATES = ["executed"] * 16 + ["rejected", "rejected", "expired", "withdrawn"]
TEAMS = 10


def _one_of(choices: list[str], number: str) -> str:
    return f"(ARRAY{choices})[1 + ({number}) % {len(choices)}]"


def copy(subject: Subject, original: str, count: int, /, **columns: str) -> None:
    """Each of `columns` is SQL, in which `n` counts the copies."""
    own = {"id": "gen_random_uuid()", "repeat_digest": "md5(n::text)"} | columns
    listed = subject.sql("SELECT column_name FROM information_schema.columns WHERE table_name = 'approvals_proposal'")
    values = {f'"{name}"': own.get(name, f'"{name}"') for (name,) in listed}
    subject.sql(
        f"INSERT INTO approvals_proposal ({', '.join(values)}) SELECT {', '.join(values.values())} "
        f"FROM approvals_proposal, generate_series(1, {count}) n WHERE id = '{original}'"
    )


def tidy(subject: Subject) -> None:
    subject.sql("VACUUM ANALYZE")
    subject.sql("CHECKPOINT")


def fill_a_year(subject: Subject, size: int) -> None:
    """One in 200 is pending, for one of ten teams. A customer has five, and each reason has one word of its own."""
    original = subject.submit()
    subject.deliver(original)
    subject.settle()
    is_pending, amount = "n % 200 = 0", "(100 + n::bigint * 7919 % 20000)"
    state = f"(CASE WHEN {is_pending} THEN 'pending' ELSE {_one_of(STATES, 'n / 3')} END)"
    at = f"(now() - interval '1 h' - ({size} - n) * interval '365 days' / {size})"
    words = WORDS.split()
    own_word = "translate(n::text, '0123456789', 'bcdfghjklm') || 'a'"
    reason = f"{_one_of(words, 'n')} || ' ' || {_one_of(words, 'n / 17')} || ' ' || {own_word}"
    euros = f"round({amount} / 100.0, 2)::text"
    terms = f"'order_id', 'O-' || n, 'customer_id', 'C-' || n / 5, 'amount', {euros}"
    team = f"(n / 200 % {TEAMS})"
    copy(
        subject,
        original,
        size - 1,
        id="(lpad(to_hex(n), 12, '0') || substr(md5(n::text), 13))::uuid",
        state=state,
        payload=f"payload || jsonb_build_object({terms}, 'reason', {reason})",
        search_text=f"' o-' || n || '  c-' || n / 5 || '  ' || {euros} || '  eur  ' || {reason} || ' '",
        **dict.fromkeys(["amount_minor", "proposed_minor"], amount),
        subject="'O-' || n",
        subject_key="'o-' || n",
        customer="'C-' || n / 5",
        customer_key="'c-' || n / 5",
        reference=f"CASE WHEN {state} = 'executed' THEN 'R-' || n ELSE '' END",
        # The first fifty go to everyone, so that the smaller queue has a full page too.
        audience=f"CASE WHEN {team} < 2 OR n < 10000 THEN '*' ELSE ',' || 1000 + {team} || ',' END",
        audience_key=f"CASE WHEN {team} < 2 OR n < 10000 THEN 0 ELSE {team} END",
        created_at=at,
        approved_at=f"CASE WHEN {state} = 'executed' THEN {at} + interval '5 min' END",
        settled_at=f"CASE WHEN NOT {is_pending} THEN {at} + interval '6 min' END",
        due_at="now() + interval '1 day' + n * interval '1 ms'",
        expires_at="now() + interval '2 days'",
    )
    subject.sql(
        """INSERT INTO approvals_decision (tenant_id, proposal_id, member_id, "by", version, line, reason, via,
            voided, over_warning, still_counts, verdict, at, waited, looked)
        SELECT p.tenant_id, p.id, member_id, "by", 1, line, '', '', FALSE, FALSE, FALSE,
            CASE state WHEN 'executed' THEN 'approve' ELSE 'reject' END, created_at + interval '5 min',
            amount_minor * interval '1 s', amount_minor * interval '1 ms'
        FROM approvals_proposal p, approvals_decision WHERE state IN ('executed', 'rejected') AND p.id <> proposal_id"""
    )
    tidy(subject)
