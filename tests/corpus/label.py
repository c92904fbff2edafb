"""What a script's header says, and the label that is saved beside its bundle."""

import json
import re
from dataclasses import asdict, dataclass
from pathlib import Path

FIELDS = {"cause", "object", "words", "wait", "among", "severity", "alone", "also"}


@dataclass(frozen=True)
class Blame:
    """Two regular expressions: for `kind/namespace/name`, and for a finding's id and title."""

    object: str
    words: str


@dataclass(frozen=True)
class Label:
    cause: str
    namespace: str
    blame: list[Blame]  # Empty for a healthy estate.
    among: int
    severity: str
    pods: int
    ready_pods: int
    source: str = "model-labelled"

    @staticmethod
    def read(path: Path) -> "Label":
        fields = json.loads(path.read_text())
        return Label(**fields | {"blame": [Blame(**blame) for blame in fields["blame"]]})

    def write(self, path: Path) -> None:
        path.write_text(json.dumps(asdict(self), indent=2) + "\n")


@dataclass(frozen=True)
class Script:
    path: Path
    cause: str
    blame: list[Blame]
    among: int
    severity: str
    wait: int
    is_alone: bool
    also: list[str]

    @staticmethod
    def read(path: Path) -> "Script":
        header = re.match(r"(#.*\n)*", path.read_text())
        lines = re.findall(r"^# (\w+): (.*)$", header[0] if header else "", re.MULTILINE)
        fields = dict(lines)
        objects = [value for name, value in lines if name == "object"]
        words = [value for name, value in lines if name == "words"]
        if unknown := fields.keys() - FIELDS:
            raise ValueError(f"unknown header {', '.join(sorted(unknown))}")
        if "cause" not in fields or not objects:
            raise ValueError("the header needs '# cause:' and '# object:'")
        if objects == ["none"]:
            objects, words = [], []
        if len(objects) != len(words) or not all("/" in name for name in objects):
            raise ValueError("each '# object:' needs the form KIND/$NS/NAME, and its '# words:'")
        if fields.get("severity", "error") not in ("error", "warning"):
            raise ValueError("'# severity:' is error or warning")
        for pattern in objects + words:
            re.compile(pattern)
        return Script(
            path=path.resolve(),
            cause=fields["cause"],
            blame=list(map(Blame, objects, words)),
            among=int(fields.get("among", max(len(objects), 1))),
            severity=fields.get("severity", "error"),
            wait=int(fields.get("wait", 45)),
            is_alone="alone" in fields,
            also=fields.get("also", "").split(),
        )

    def label(self, namespace: str, pods: int, ready_pods: int) -> Label:
        blame = [Blame(it.object.replace("$NS", namespace), it.words) for it in self.blame]
        return Label(self.cause, namespace, blame, self.among, self.severity, pods, ready_pods)
