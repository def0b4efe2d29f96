"""A Sphinx extension: an anchor for each entry of the glossary, and links to them from the other pages.

A term is linked where a chapter sets it in bold, and where a later page first uses it. An everyday word, such as
"accuracy", may not have the glossary's sense there, so only phrases, abbreviations and JARGON get the second kind.
"""

import re
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from docutils import nodes
from sphinx.application import Sphinx

PAGE = "appendix-glossary"
ENTRY = re.compile(r"(?m)^\*\*(.+?)\*\*(?: \((.+?)\))?\. (.*) \[[^\]]+\]\((.+?)\.ipynb\)$")
JARGON = (
    "warp lane sector occupancy coalescing divergence kernel latency throughput scoreboard carveout roofline".split()
)
UNLINKED = (nodes.reference, nodes.title, nodes.literal, nodes.FixedTextElement, nodes.math, nodes.raw, nodes.strong)


class Term(NamedTuple):
    names: tuple[str, ...]
    meaning: str
    page: str  # that introduces it
    anchor: str


@cache
def terms() -> list[Term]:
    text, found = (Path(__file__).parents[2] / f"book/{PAGE}.md").read_text(encoding="utf-8"), list[Term]()
    for name, other, meaning, page in ENTRY.findall(text):
        anchor = nodes.make_id(f"term-{name}")
        anchor += f"-{len(found)}" * any(term.anchor == anchor for term in found)
        found.append(Term((name, other) if other else (name,), meaning.replace("`", ""), page, anchor))
    if len(found) != len(re.findall(r"(?m)^\*\*", text)):
        raise ValueError(
            "Each entry of the glossary must read: **Term** (short form). Meaning. [Chapter N](page.ipynb)"
        )
    return found


def _pattern(name: str) -> str:
    escaped = re.escape(name)
    return rf"(?<![\w-])(?:{escaped}|{re.escape(name[0].lower() + name[1:])})s?(?![\w-])"


def _link(term: Term, *content: nodes.Node) -> nodes.reference:
    target = f"{PAGE}.html#{term.anchor}"
    return nodes.reference("", "", *content, refuri=target, reftitle=term.meaning, internal=True, classes=["term"])


def _is_prose(node: nodes.Node) -> bool:
    return not isinstance(node, UNLINKED) and (node.parent is None or _is_prose(node.parent))


def _link_definitions(tree: nodes.document, page: str) -> None:
    own = {name.lower(): term for term in terms() if term.page == page for name in term.names}
    for bold in [bold for bold in tree.findall(nodes.strong) if _is_prose(bold.parent)]:
        words = bold.astext().lower()
        if term := own.get(words) or own.get(words.removesuffix("s")):
            bold.replace_self(_link(term, bold.deepcopy()))


def _link_first_uses(tree: nodes.document, page: str) -> None:
    everything = [name for term in terms() for name in term.names]
    earlier = {
        name: term
        for term in terms()
        for name in term.names
        if term.page < page
        and everything.count(name) == 1
        and (" " in name or name.isupper() or name.lower() in JARGON)
    }
    names, linked = sorted(earlier, key=len, reverse=True), set()
    pattern = re.compile("|".join(f"({_pattern(name)})" for name in names) or "(?!)")
    for text in [text for text in tree.findall(nodes.Text) if _is_prose(text)]:
        parts, start = list[nodes.Node](), 0
        for match in pattern.finditer(text):
            if (term := earlier[names[match.lastindex - 1]]) not in linked:
                parts += [nodes.Text(text[start : match.start()]), _link(term, nodes.Text(match[0]))]
                start = match.end()
                linked.add(term)
        if parts:
            text.parent.replace(text, [*parts, nodes.Text(text[start:])])


def _resolved(app: Sphinx, tree: nodes.document, page: str) -> None:
    if page == PAGE:
        entries = [bold.parent for bold in tree.findall(nodes.strong) if bold.parent.astext().startswith(bold.astext())]
        for entry, term in zip(entries, terms(), strict=True):
            entry["ids"].append(term.anchor)
    elif "/" not in page:
        _link_definitions(tree, page)
        _link_first_uses(tree, page)


def setup(app: Sphinx) -> dict[str, Any]:
    app.connect("doctree-resolved", _resolved)
    return {"parallel_read_safe": True}
