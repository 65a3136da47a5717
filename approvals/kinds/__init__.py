"""What can be proposed. A new built-in kind is a module here, and a line below."""

from approvals.kinds.base import BuiltIn
from approvals.kinds.complaint_closure import ComplaintClosure
from approvals.kinds.contract_change import ContractChange
from approvals.kinds.refund import Refund

BUILT_IN: dict[str, BuiltIn] = {shape.name: shape for shape in (Refund(), ContractChange(), ComplaintClosure())}
