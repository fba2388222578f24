import subprocess
import sys

import pytest

import hedgerow
from hedgerow_cli import terminal
from tests.serving import HEDGEROW


def test_version(run):
    assert run("--version").out.strip() == hedgerow.__version__


def test_help_loads_no_command():
    code = (
        "import sys, hedgerow_cli; hedgerow_cli.main(['--help']); assert 'numpy' not in sys.modules"
    )
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert "evaluate" in done.stdout


@pytest.mark.parametrize("command", ["demo", "train", "evaluate", "predict", "inspect"])
def test_each_command_has_help(run, command):
    assert f"Usage: hedgerow {command}" in run(command, "--help").out


@pytest.mark.parametrize(
    ("arguments", "code", "cause"),
    [
        (["trian"], 2, "the commands are demo, train"),
        (["train", "a.csv", "--out", "m"], 2, "--target"),
        (["train", "a.csv", "--target", "y", "--out", "m", "--learners", "few"], 2, "few"),
        (["train", "absent.csv", "--target", "y", "--out", "m"], 1, "absent.csv: No such file"),
        (["train", ".", "--target", "y", "--out", "m"], 1, "is a folder with no .parquet files"),
        (["train", "a.csv", "--target", "y", "--out", __file__], 1, "is not a folder"),
        (["inspect", "absent"], 1, "there is no model at absent"),
        (["inspect", __file__], 1, "not a Hedgerow model"),
    ],
)
def test_a_mistake_gets_one_message(run, arguments, code, cause):
    outcome = run(*arguments, code=code)
    assert not outcome.out
    [message] = outcome.err.splitlines()
    assert message.startswith("hedgerow: ")
    assert cause in message


def test_a_library_that_is_not_installed_is_named():
    code = "import sys, hedgerow_cli; sys.modules['pyarrow'] = None; hedgerow_cli.main(['train'])"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert done.stderr == "hedgerow: this command needs pyarrow, which is not installed\n"


def test_an_interrupt_gets_one_message(run, monkeypatch, forest):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr("hedgerow_cli.commands.inspect.read", interrupt)
    assert run("inspect", forest, code=130).err == "hedgerow: interrupted\n"


def test_a_reader_that_stops_early_ends_the_command_quietly(forest, penguins):
    command = [*HEDGEROW, "predict", forest, penguins]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert b"Error" not in process.stderr.read()
    assert process.returncode == 141


def test_text_is_neither_markup_nor_control_codes(capsys, monkeypatch):
    monkeypatch.setenv("FORCE_COLOR", "1")
    text = "[red]:smile:\x1b[2J\u202e\n"
    terminal.show(text)
    terminal.show(terminal.grid([[text]]))
    assert capsys.readouterr().out.split() == [r"[red]:smile:\x1b[2J\u202e\n"] * 2
