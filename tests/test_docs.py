"""The manual is true: its snippets run, its commands parse, and its links lead somewhere."""

import os
import re
import shlex
import subprocess
import sys
import tomllib
from pathlib import Path

import click
import pytest

from foldcube.datasets.spec import DataSpec
from foldcube.harness.cli.main import COMMANDS, main
from foldcube.harness.engine.clusters import Queue
from foldcube.harness.study import read_study, registry, schema

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
each_page = pytest.mark.parametrize(
    "page", PAGES, ids=lambda page: page.relative_to(ROOT).as_posix()
)


def text_of(page):
    return page.read_text(encoding="utf-8")


def blocks(page):
    return re.findall(r"^```(\w*)\n(.*?)^```$", text_of(page), re.DOTALL | re.MULTILINE)


def subcommand(name):
    return main.get_command(click.Context(main), name)


@pytest.mark.slow
@each_page
def test_snippets_run(page, tmp_path, monkeypatch, request):
    """Blocks run in order in an empty folder. One that starts with "# NAME.EXT" is that file."""
    (tmp_path / "benchmarks").symlink_to(ROOT / "benchmarks")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    monkeypatch.syspath_prepend(tmp_path)
    if re.search(r"FOLDCUBE_DATA", text_of(page)):
        monkeypatch.setenv("FOLDCUBE_DATA", str(request.getfixturevalue("data")))
    names = {"__name__": "__main__"}
    for language, code in blocks(page):
        if file := re.match(r"# ([\w./-]+\.\w+)\n", code):
            (tmp_path / file[1]).parent.mkdir(exist_ok=True)
            (tmp_path / file[1]).write_text(code, encoding="utf-8")
        elif language == "python":
            exec(compile(code, page.name, "exec"), names)
        elif language == "sh":
            subprocess.run(["bash", "-ec", code], check=True)


@each_page
def test_commands_and_toml_parse(page):
    for language, code in blocks(page):
        if language == "toml":
            tomllib.loads(code)
        for line in re.findall(
            r"^(?:\$ )?foldcube (\w.*)", code.replace("\\\n", " "), re.MULTILINE
        ):
            if language in ("console", "sh"):
                name, *words = shlex.split(line.partition(" | ")[0], comments=True)
                assert name in COMMANDS, line
                command = subcommand(name)
                command.make_parser(click.Context(command)).parse_args(words)


@each_page
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`.*?`", "", text_of(page), flags=re.DOTALL)
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", text_of(path), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]


def test_every_key_name_and_option_is_in_the_manual():
    manual = "".join(map(text_of, PAGES))
    tables = [schema.Study, schema.Validation, schema.Outer, schema.Features, schema.Method]
    words = [key for table in (*tables, DataSpec, Queue) for key in table.model_fields]
    words += [*registry.ESTIMATORS, *registry.SELECTORS]
    options = [option for name in COMMANDS for option in subcommand(name).params]
    flags = [option.opts for option in options if isinstance(option, click.Option)]
    assert not [word for word in words if not re.search(rf"[`\[.]{word}\b", manual)]
    assert not [names for names in flags if not any(name in manual for name in names)]


@pytest.mark.parametrize(
    "study", sorted(ROOT.glob("benchmarks/studies/*.toml")), ids=lambda path: path.stem
)
def test_bundled_studies_name_what_exists(study):
    from foldcube.harness.engine.resolving import resolve_method

    parsed = read_study(study)
    with registry.importing_from(study.parent):
        assert all(resolve_method(parsed, name).estimator is not None for name in parsed.methods)
