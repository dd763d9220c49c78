import subprocess
import sys

import pytest
from click.testing import CliRunner

from foldcube.harness.cli.main import COMMANDS, main
from tests.harness.cohorts import command


@pytest.mark.parametrize("name", COMMANDS)
def test_help_has_an_example(name):
    result = command(name, "--help")
    assert result.exit_code == 0 and f"foldcube {name}" in result.stdout.partition("Example")[2]


def test_help_imports_nothing_heavy():
    code = "import sys\nfrom foldcube.harness.cli.main import main\n"
    code += "main(['--help'], standalone_mode=False)\nprint(*sys.modules)"
    imported = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"numpy", "pydantic", "dask", "rich"} & set(imported)


@pytest.mark.parametrize(("typed", "offered"), [("co", "compare"), ("run --hi", "--history")])
def test_the_shell_completes_commands_and_options(typed, offered):
    shell = {"_FOLDCUBE_COMPLETE": "bash_complete", "COMP_WORDS": f"foldcube {typed}"}
    shell["COMP_CWORD"] = str(len(typed.split()))
    assert CliRunner().invoke(main, env=shell, prog_name="foldcube").stdout == f"plain,{offered}\n"


@pytest.mark.parametrize(
    "words", ["status X", "compare X", "report X", "export X metrics", "explain X m", "diff X X"]
)
def test_a_folder_that_is_no_run_is_bad_input(tmp_path, words):
    result = command(*(tmp_path if word == "X" else word for word in words.split()))
    assert result.exit_code == 2 and "is not a run" in result.stderr
