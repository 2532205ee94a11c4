import io
import sys

from linktopics.cli import terminal
from linktopics.cli.terminal import print_table, printable


def test_escapes_are_spelled_out_and_other_text_is_kept():
    assert printable("a\x1b[2J\u202eb\n[bold]é語") == "a\\x1b[2J\\u202eb [bold]é語"


def test_columns_line_up_around_wide_characters(capsys):
    print_table(["Word", "N"], [["日本語", 5], ["a", 120]], "<>")
    assert capsys.readouterr().out == "Word      N\n日本語    5\na       120\n"


def test_a_log_gets_the_time_left_without_the_first_steps_delay(capsys, monkeypatch):
    clock = iter([0, 100, 106])
    monkeypatch.setattr(terminal.time, "monotonic", lambda: next(clock, 106))
    with terminal.reporter()("Sampling", 10) as advance:
        advance(1)
        advance(1)
    assert capsys.readouterr().err == "Sampling: 20%, 0:00:48 left\n"


def test_a_terminal_gets_a_bar_for_each_open_task(monkeypatch):
    class Terminal(io.StringIO):
        def isatty(self):
            return True

    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(sys, "stderr", screen := Terminal())
    task = terminal.reporter()
    with task("Outer [red]", 2), task("Inner", None):
        pass
    assert "Outer [red]" in screen.getvalue() and "Inner" in screen.getvalue()
