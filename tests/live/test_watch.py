import json
import subprocess
import sys
import threading

import pytest
from fdd_app.cli import main
from live_plant import PATIENCE, append, batches, model

from fdd_core.evaluation.kneader import SPEED


@pytest.fixture
def saved(tmp_path):
    model().save(tmp_path / "model.fdd")
    return str(tmp_path / "model.fdd")


def test_watch_prints_the_alarm_of_a_growing_file(saved, tmp_path):
    log, data = tmp_path / "log.csv", batches("F1", rows=60)
    row = int(model().score(data)["alarm"].argmax())
    command = [sys.executable, "-m", "fdd_app.cli", "watch", saved, log]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        give_up = threading.Timer(PATIENCE, process.kill)
        give_up.start()
        try:
            assert "waits for it" in process.stderr.readline()
            append(log, data[:row])
            assert "Following" in process.stderr.readline()
            append(log, data[row : row + 1])
            event = json.loads(process.stdout.readline())
        finally:
            give_up.cancel()
            process.kill()
    assert (event["event"], event["batch"], event["row"], event["top_tags"][0]["tag"]) == (
        "raised",
        "K-0050",
        row,
        SPEED,
    )


def test_watch_once_with_a_policy_and_no_times(saved, tmp_path, capsys):
    data = batches("F1", None, rows=50).drop(columns="time")
    data.to_csv(tmp_path / "log.csv", sep=";", decimal=",", index=False)
    assert main(["watch", saved, str(tmp_path / "log.csv"), "--once", "--on-delay", "1"]) == 0
    events = [json.loads(line) for line in capsys.readouterr().out.splitlines()]
    first = int((model().score(data)["severity"] > 1).argmax())
    assert (events[0]["event"], events[0]["row"]) == ("raised", first) and events[1]["event"] == "returned"


@pytest.mark.parametrize("more", [["--once"], ["--on-delay", "0"], ["--out-of-service", "Nothing"]])
def test_watch_refuses_bad_input(saved, tmp_path, more):
    assert main(["watch", saved, str(tmp_path / "absent.csv"), *more]) == 2


def test_watch_once_scores_a_last_line_without_its_end_and_says_what_it_dropped(saved, tmp_path, capsys):
    data = batches("F1", rows=60)
    row = int(model().score(data)["alarm"].argmax())
    lines = data[: row + 1].to_csv(index=False).splitlines()
    (tmp_path / "log.csv").write_text("\n".join([*lines[:4], *lines[3:]]))
    assert main(["watch", saved, str(tmp_path / "log.csv"), "--once"]) == 0
    printed = capsys.readouterr()
    assert json.loads(printed.out)["row"] == row and "Not scored: 1 repeated" in printed.err


def test_watch_refuses_the_file_of_another_plant(saved, tmp_path, capsys):
    (tmp_path / "log.csv").write_text("pH,Level\n" + "7.1,3.5\n" * 9)
    assert main(["watch", saved, str(tmp_path / "log.csv"), "--once"]) == 2
    assert "pH, Level, but of none of the model's tags" in capsys.readouterr().err
