"""Build the book as a web site from _toc.yml and the stored notebooks. It runs no cell, and needs no network.

Usage: python tools/site/build.py [FOLDER]   (default: build/site)
"""

import shutil
import sys
import tempfile
from pathlib import Path

import nbformat
import yaml
from links import broken_links
from pages import for_the_web
from sphinx.cmd.build import build_main

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]


def stage(source: Path) -> None:
    """Lay the pages out as a reader's copy has them, so that the same links work in both."""
    contents = yaml.safe_load((ROOT / "_toc.yml").read_text(encoding="utf-8").replace(" book/", " "))
    listed = [contents["root"], *(entry["file"] for part in contents["parts"] for entry in part["chapters"])]
    if missing := {path.stem for path in ROOT.glob("book/*.ipynb")} - set(listed):
        sys.exit(f"_toc.yml does not list {', '.join(sorted(missing))}.")
    shutil.copytree(ROOT / "docs", source / "docs")
    shutil.copytree(HERE / "static", source / "static")
    for page in listed:
        notebook = nbformat.read(ROOT / f"book/{page}.ipynb", as_version=4)
        nbformat.write(for_the_web(notebook, page, source / "static/stills"), source / f"{page}.ipynb")
    manual = [{"file": f"docs/{path.stem}"} for path in sorted(ROOT.glob("docs/*.md"))]
    contents["parts"].append({"caption": "Manual", "chapters": manual})
    (source / "_toc.yml").write_text(yaml.safe_dump(contents), encoding="utf-8")


def build(site: Path) -> None:
    if site.exists() and any(site.iterdir()) and not (site / "searchindex.js").exists():
        sys.exit(f"{site} holds something other than the site. Name an empty folder.")
    with tempfile.TemporaryDirectory() as folder:
        source, html = Path(folder, "source"), Path(folder, "html")
        stage(source)
        if build_main(["-W", "--keep-going", "-q", "-c", str(HERE), "-d", f"{folder}/trees", str(source), str(html)]):
            sys.exit("Sphinx gave warnings, which count as errors.")
        if broken := broken_links(html):
            sys.exit("\n".join(["These links lead nowhere, or off the site for part of a page:", *broken]))
        shutil.rmtree(site, ignore_errors=True)
        shutil.copytree(html, site)
    print(f"The site is in {site}. Open index.html there, or copy the folder to any web server.")


if __name__ == "__main__":
    build(Path(sys.argv[1]) if sys.argv[1:] else ROOT / "build/site")
