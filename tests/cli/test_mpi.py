"""Real local ranks give the single-process answer."""

import os
import shutil

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

PARTS = "part-0.csv part-1.csv part-2.csv --categorical kind"


def mpirun(ranks):
    return ["mpirun", "--allow-run-as-root", "--oversubscribe", "-n", str(ranks)]


@pytest.fixture(autouse=True)
def parts(cli, frame, monkeypatch):
    if not shutil.which("mpirun") or b"MPI: yes" not in cli.run("--version").stdout:
        pytest.skip("MPI is absent")
    monkeypatch.setenv("OMPI_MCA_btl", "self,vader")  # shared memory only
    monkeypatch.setenv("ASAN_OPTIONS", "detect_leaks=0")  # Open MPI does not free all it takes
    # Each file has levels that another lacks, and its own order of columns.
    frame["kind"] = np.repeat(["w", "v", "u"], 40)
    for i, part in enumerate([frame[:30], frame[30:100], frame[100:].iloc[:, ::-1]]):
        part.to_csv(cli.folder / f"part-{i}.csv", index=False)


@pytest.mark.parametrize(
    ("ranks", "command"),
    [(4, "gram --center"), (2, "pca --n-components 2 --line-numbers"), (4, "pca --n-components 2 --rank 20")],
)
def test_gram_and_pca(cli, ranks, command):
    together = cli.table(command, PARTS, launcher=mpirun(ranks))
    alone = cli.table(command, PARTS)
    assert list(together) == list(alone)
    assert_allclose(together, alone, atol=1e-6)


@pytest.mark.parametrize(("ranks", "options"), [(4, ""), (2, "--method empirical --rank 30 --folds 3")])
def test_fit(cli, ranks, options):
    cli.run(
        "fit --target y --model together --row-weights together.csv", PARTS, options, launcher=mpirun(ranks)
    )
    cli.run("fit --target y --model alone --row-weights alone.csv", PARTS, options)
    assert_allclose(
        cli.table("predict together part-1.csv"), cli.table("predict alone part-1.csv"), atol=1e-5
    )
    assert_allclose(
        pd.read_csv(cli.folder / "together.csv"), pd.read_csv(cli.folder / "alone.csv"), atol=1e-6
    )


def test_blocks_and_prediction(cli, frame):
    cli.run("fit --target y --n-blocks 3 --model m", PARTS, launcher=mpirun(3))
    predicted = cli.table("predict m part-0.csv part-1.csv part-2.csv", launcher=mpirun(2))
    assert np.mean((predicted.y - frame.y) ** 2) < 0.5 * frame.y.var()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a,b,c,y,kind\n1,2,3,4,u\n1,2,oops,4,u\n", "part-2.csv, line 3, column 3"),
        ("a,y,kind\n1,2,u\n", "lacks"),
    ],
)
def test_a_bad_file_on_one_rank_ends_the_job(cli, content, message):
    cli.write("part-2.csv", content)
    cli.write("m", "old")
    before = cli.files()
    assert message in cli.error("fit --target y --model m --overwrite", PARTS, launcher=mpirun(3))
    assert cli.files() == before
    assert (cli.folder / "m").read_text() == "old"


def test_one_ranks_dates_settle_the_form_of_anothers(cli, frame):
    table = frame.assign(when=np.datetime64("2024-03-01") + np.arange(len(frame)) * np.timedelta64(6, "h"))
    for i, part in enumerate([table[:30], table[30:]]):
        part.to_csv(cli.folder / f"t{i}.csv", index=False, date_format="%m/%d/%Y %H:%M")
    command = "pca t0.csv t1.csv --time when --n-components 2"
    assert_allclose(cli.table(command, launcher=mpirun(2)), cli.table(command), atol=1e-6)


def test_classify(cli):
    command = "classify part-0.csv part-1.csv part-2.csv --target kind --model"
    cli.run(command, "together", launcher=mpirun(4))
    cli.run(command, "alone")
    together = cli.table("predict together data.csv data.csv", launcher=mpirun(2))
    pd.testing.assert_frame_equal(together, cli.table("predict alone data.csv data.csv"), atol=1e-4)


def test_sparse_rows(cli, frame):
    for name, part in (("0.svm", frame[:50]), ("1.svm", frame[50:])):
        cli.write(
            name, "".join(f"{row.y} 1:{row.a} 2:{row.b} {10 * i + 3}:0.1\n" for i, row in part.iterrows())
        )
    cli.run("fit 0.svm 1.svm --model together", launcher=mpirun(3))
    cli.run("fit 0.svm 1.svm --model alone")
    assert_allclose(cli.table("predict together 0.svm"), cli.table("predict alone 0.svm"), atol=1e-6)


def test_ranks_with_their_own_arguments(cli):
    own = 'exec "$0" "$@" part-$OMPI_COMM_WORLD_RANK.csv -o out-$OMPI_COMM_WORLD_RANK.csv'
    launcher = [*mpirun(2), "sh", "-c", own]
    assert "different arguments" in cli.error("gram --ignore kind", launcher=launcher, status=2)
    assert "out-0.csv" not in cli.files()
    cli.run("gram --ignore kind --apart", launcher=launcher)
    assert_allclose(pd.read_csv(cli.folder / "out-1.csv"), cli.table("gram --ignore kind part-1.csv"))


def test_another_mpis_launcher_is_refused(cli):
    assert "each would do the whole job" in cli.error(
        "gram data.csv", launcher=["env", "PMI_SIZE=2"], status=2
    )


def test_bound_ranks_draw_a_note(cli):
    if len(os.sched_getaffinity(0)) < os.cpu_count() or os.cpu_count() < 2:
        pytest.skip("this process is bound already")
    launcher = [*mpirun(2), "--bind-to", "none"]
    assert b"--bind-to none" not in cli.run("gram", PARTS, launcher=launcher).stderr
    assert b"--bind-to none" in cli.run("gram", PARTS, launcher=[*launcher, "taskset", "-c", "0"]).stderr


@pytest.mark.parametrize("files", ["bare.csv signed.csv", "signed.csv bare.csv"])
def test_per_cents_on_one_rank_and_bare_numbers_on_another_are_refused(cli, files):
    cli.write("bare.csv", "p,y\n0,1\n12,2\n30,4\n")
    cli.write("signed.csv", "p,y\n10%,1\n20%,2\n")
    assert "12 lacks the column's per cent sign" in cli.error("gram", files, launcher=mpirun(2))
