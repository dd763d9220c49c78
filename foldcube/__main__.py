"""``python -m foldcube``"""

from foldcube.harness.cli.main import main

main(prog_name="foldcube")
