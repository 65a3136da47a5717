import csv
import io
import json
import re
import tempfile
from collections.abc import Iterator
from datetime import datetime
from decimal import Decimal

from django.db.models import QuerySet

from approvals.models import Proposal
from approvals.schemas import decisions_of
from approvals.tenant_config import TenantConfig
from pages.exports.rows import COLUMNS, Cell, cells_of, pages_of

MOST_IN_A_WORKBOOK = 50_000  # It is sent only when it is whole, and proxies give up after a minute.
# Where lists are separated by semicolons, a spreadsheet starts a new cell after each one.
FORMULA = re.compile(r"(^|;)(?=[\s\"]*[=+\-@＝＋－＠])")


def csv_cell(cell: Cell) -> str:
    if isinstance(cell, str):
        return FORMULA.sub(r"\1'", cell)
    return "" if cell is None else cell.isoformat(" ") if isinstance(cell, datetime) else format(cell, "f")


def as_csv(proposals: QuerySet[Proposal], config: TenantConfig) -> Iterator[str]:
    """For programs too, so its header and numbers are the same in every language."""
    yield "\N{BYTE ORDER MARK}" + ",".join(COLUMNS) + "\r\n"
    for page in pages_of(proposals):
        text = io.StringIO()
        csv.writer(text).writerows(map(csv_cell, cells_of(proposal, config)) for proposal in page)
        yield text.getvalue()


def as_xlsx(proposals: QuerySet[Proposal], config: TenantConfig) -> Iterator[bytes]:
    import xlsxwriter

    with tempfile.TemporaryFile() as file:
        with xlsxwriter.Workbook(file, {"constant_memory": True, "remove_timezone": True}) as book:
            sheet, moment = book.add_worksheet(), book.add_format({"num_format": "yyyy-mm-dd hh:mm:ss"})
            numbers = [book.add_format({"num_format": f"#,##0.{'0' * digits}".rstrip(".")}) for digits in range(5)]
            sheet.set_column(0, len(COLUMNS) - 1, 20)
            sheet.freeze_panes(1, 0)
            sheet.write_row(0, 0, [str(label) for label in COLUMNS.values()], book.add_format({"bold": True}))
            for row, proposal in enumerate((proposal for page in pages_of(proposals) for proposal in page), 1):
                for column, cell in enumerate(cells_of(proposal, config)):
                    if isinstance(cell, datetime):
                        sheet.write_datetime(row, column, cell, moment)
                    elif isinstance(cell, Decimal):
                        sheet.write_number(row, column, cell, numbers[-int(cell.as_tuple().exponent)])
                    elif cell:
                        # In this mode the library writes such a string as markup, unescaped.
                        sheet.write_string(row, column, f" {cell}" if cell.startswith("<r>") else cell)
        file.seek(0)
        yield from iter(lambda: file.read(1 << 16), b"")


def as_decisions(proposals: QuerySet[Proposal], config: TenantConfig) -> Iterator[str]:
    """One line for each proposal that has a decision. An approval that was undone or voided is none."""
    for page in pages_of(proposals.filter(erased_at=None)):
        documents = (
            {
                "id": str(proposal.pk),
                "kind": config.kind_of(proposal).name,
                "agent": config.name_of(proposal.proposer_id),
                "trace_id": proposal.trace_id or None,
                "state": proposal.state,
                "rationale": proposal.rationale,
                "proposed": proposal.original_payload or proposal.payload,
                "edited": proposal.payload if proposal.original_payload else None,
                "flags": [flag["code"] for flag in proposal.flags],
                "decisions": [decision.model_dump(mode="json") for decision in decisions],
            }
            for proposal in page
            for decisions in [decisions_of(proposal, config)]
            if not all(decision.voided for decision in decisions)
        )
        yield "".join(json.dumps(document) + "\n" for document in documents)
