import pytest

pytest.importorskip("gepa")
pytest.importorskip("matplotlib")

from benchmarks import side_by_side


def test_a_finished_table_is_printed_again_without_running(tmp_path, capsys, monkeypatch):
    command = "simulated --systems gepa --seeds 1 --cost 20000 --test-rows 10 --latency 0 --work"
    assert side_by_side.main([*command.split(), str(tmp_path)]) == 0
    table = capsys.readouterr().out
    assert table.startswith("Simulated") and "| clear | `gepa` |" in table
    assert "gepa" in (tmp_path / "simulated.svg").read_text()

    monkeypatch.delattr(side_by_side.Referee, "run")
    assert side_by_side.main([*command.split(), str(tmp_path)]) == 0
    assert capsys.readouterr().out == table
    assert side_by_side.main(["table", "--work", str(tmp_path)]) == 0
    assert capsys.readouterr().out == table


def test_a_misspelt_system_is_refused(capsys):
    with pytest.raises(SystemExit):
        side_by_side.main(["simulated", "--systems", "geppa"])
    assert "did you mean 'gepa'" in capsys.readouterr().err
