from midas.cli.display import Display


def test_off_a_terminal_a_stage_is_one_plain_line_and_a_note_is_said_once(capsys):
    with Display() as display:
        for stage, status in [("search", "1 call"), ("search", "2 calls"), ("test", "3 calls")]:
            display.show(stage, status)
            display.note(["A \x1b[31mnote."])
    assert capsys.readouterr() == ("", "search: 1 call\nA [31mnote.\ntest: 3 calls\n")


def test_on_a_terminal_the_line_is_live_and_the_cursor_comes_back(capsys, monkeypatch):
    monkeypatch.setenv("TTY_COMPATIBLE", "1")
    monkeypatch.setenv("TERM", "xterm")
    with Display() as display:
        display.show("search", "[bold]1 call")
    out, drawn = capsys.readouterr()
    assert out == ""
    assert "search: [bold]1 call" in drawn
    assert drawn.rindex("\x1b[?25h") > drawn.rindex("\x1b[?25l")
