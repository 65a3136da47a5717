from dataclasses import dataclass
from typing import Literal

from formats.hidden_text import one_line


@dataclass(frozen=True)
class Finding:
    level: Literal["ok", "note", "PROBLEM"]
    topic: str
    found: str
    remedy: str = ""

    def __str__(self) -> str:
        remedy = f"\n{'':9}{self.remedy}" if self.remedy else ""
        return f"{self.level:9}{self.topic}: {one_line(self.found)}{remedy}"
