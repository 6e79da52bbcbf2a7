"""Each command's help starts with one screen that is enough for most people."""

import re
import shlex

import pytest

from trawl import _cli


@pytest.fixture
def helped(monkeypatch, capsys):
    """It runs in this process, since starting Python for each command would take long."""
    monkeypatch.setenv("COLUMNS", "80")
    monkeypatch.setenv("NO_COLOR", "1")

    def helped(*arguments):
        with pytest.raises(SystemExit) as raised:
            _cli._dispatch(arguments)
        assert raised.value.code == 0
        return capsys.readouterr().out

    return helped


@pytest.mark.parametrize("command", _cli._COMMANDS)
def test_the_help_starts_with_one_screen_whose_example_is_valid(command, helped):
    screen, _, last_line = helped(command, "-h").rstrip().rpartition("\n")
    assert last_line == f"trawl {command} --help lists every flag."
    assert len(screen.splitlines()) < 32
    assert max(map(len, screen.splitlines())) <= 80
    words = screen.split()
    assert helped(command, "--help").split()[: len(words)] == words

    example = shlex.split(re.search(r"example:\n  trawl (.*)", screen)[1])
    parser, _ = _cli._parsers(command)
    assert parser.parse_args(example).command == command
    assert all(re.search(rf"^  (-\w.*, )?{word}\b", screen, re.M) for word in example if word.startswith("-"))


@pytest.mark.parametrize("command", _cli._COMMANDS)
def test_the_whole_help_lists_each_flag_once(command, helped):
    _, parser = _cli._parsers(command)
    listed = re.findall(r"^  (-[\w-]+)", helped(command, "--help"), re.M)
    assert sorted(listed) == sorted(each.option_strings[0] for each in parser._actions if each.option_strings)
