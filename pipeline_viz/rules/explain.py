"""The rules in words, for ``explain`` and for the manual."""

import textwrap

from pipeline_viz.rules.catalogue import RULES
from pipeline_viz.support.errors import InputError, unknown

_PAGE_OPENING = """\
# Rules

<!-- Written by: pipeline-viz explain --markdown -->

Where one cause breaks several rules, only the first in this list is reported.
[Checking](check.md) has the thresholds, the fixes and the use in CI.

| rule | severity | what happened |
| --- | --- | --- |"""


def overview() -> str:
    return "\n".join(f"{rule.name:<20} {rule.severity:<8} {rule.summary}" for rule in RULES.values())


def explanation(name: str) -> str:
    rule = RULES.get(name.lower().replace("_", "-"))
    if rule is None:
        raise InputError(unknown("rule", name, RULES))
    broken, fixed = (textwrap.indent(text.rstrip(), "    ") for text in (rule.broken, rule.fixed))
    heading = f"{rule.name} ({rule.severity}): {rule.summary}"
    return "\n\n".join([heading, textwrap.fill(rule.why, 88), "Broken:", broken, "Fixed:", fixed])


def markdown_page() -> str:
    rows = [f"| [`{r.name}`](#{r.name}) | {r.severity} | {r.summary} |" for r in RULES.values()]
    sections = [
        f"## {r.name}\n\n{textwrap.fill(r.why, 110)}\n\n"
        f"Broken:\n\n```yaml\n{r.broken}```\n\nFixed:\n\n```yaml\n{r.fixed}```"
        for r in RULES.values()
    ]
    return "\n\n".join(["\n".join([_PAGE_OPENING, *rows]), *sections])
