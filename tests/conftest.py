import os
from pathlib import Path

import pytest
from click.testing import CliRunner

from fusekit.cli import main


@pytest.fixture(scope="session")
def data():
    """The folder of real pictures."""
    if not os.environ.get("FUSEKIT_DATA"):
        pytest.skip("set FUSEKIT_DATA to the folder of real pictures")
    return Path(__file__).parents[1].joinpath(os.environ["FUSEKIT_DATA"]).resolve()


@pytest.fixture
def cli(tmp_path, monkeypatch):
    """Run a command in `tmp_path`, and check its exit status."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments, status=0):
        result = CliRunner().invoke(main, [str(a) for a in arguments], catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result

    return run
