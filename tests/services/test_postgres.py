"""The private PostgreSQL."""

import os
import pwd
import shutil
import signal
import subprocess
import sys
import sysconfig
import time
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

import crawlproj
from crawlproj.errors import UserError
from crawlproj.services import binaries
from crawlproj.services.postgres import Cluster
from crawlproj.services.sockets import client_path
from crawlproj.store.database import Database
from tests.support.product import Product, wait_until

as_root = pytest.mark.skipif(os.geteuid() != 0, reason="changes user")


def server_pid(home):
    pid_file = Cluster(home).data / "postmaster.pid"
    return int(pid_file.read_text().split()[0]) if pid_file.exists() else None


def kill_server(home):
    """End the daemon and every process of the server as a power cut would."""
    server = psutil.Process(server_pid(home))
    processes = [server.parent(), server, *server.children()]
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.kill()
    wait_until(lambda: all(map(has_ended, processes)))


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_commands_that_start_together_share_one_server_which_then_stops(home, tmp_path):
    with Product(tmp_path, None, CRAWLPROJ_HOME=home) as product:
        commands = [product.spawn("db", "-c", "select pg_postmaster_start_time(), pg_sleep(1)") for _ in range(3)]
        assert len({command.finish().out for command in commands}) == 1
        assert Cluster(home).folder.stat().st_mode & 0o777 == 0o700
        wait_until(lambda: server_pid(home) is None)
        assert "no crawls yet" in product.run("status").out
        assert "Unix socket" in Cluster(home).supervisor.log.read_text()
        assert "listening on IPv" not in Cluster(home).supervisor.log.read_text()


def test_a_server_that_outlives_its_daemon_is_taken_over_and_stopped(home, tmp_path):
    with Product(tmp_path, None, CRAWLPROJ_HOME=home) as product:
        product.run("db", "--url")
        pid = server_pid(home)
        daemon = subprocess.run(["ps", "-o", "ppid=", "-p", str(pid)], capture_output=True, check=True).stdout
        os.kill(int(daemon), signal.SIGKILL)
        (home / "keep-until").unlink()
        product.run("status")
        assert server_pid(home) == pid
        wait_until(lambda: server_pid(home) is None)


def test_the_printed_url_works_after_the_command_has_ended_even_from_an_awkward_home(home, tmp_path):
    deep = home / ("a long, odd name " * 7)
    with Product(tmp_path, None, CRAWLPROJ_HOME=deep) as product:
        url = product.run("db").out.strip()
    time.sleep(3)
    with Database(url) as database:
        assert database.value("select count(*) from pages") == 0
    (deep / "keep-until").unlink()
    wait_until(lambda: server_pid(deep) is None)


@pytest.mark.parametrize("holder", ["another program", "another PostgreSQL"])
def test_the_server_starts_though_another_process_has_the_number_in_a_stale_pid_file(home, tmp_path, cluster, holder):
    ours = Cluster(home)
    with (
        Product(tmp_path, None, CRAWLPROJ_HOME=home) as product,
        subprocess.Popen(["cat"], stdin=subprocess.PIPE, **ours.run_as) as program,
    ):
        product.run("db", "-c", "create table kept as select 'all is here' as words")
        product.run("db", "--url")
        kill_server(home)
        reused = program.pid if holder == "another program" else server_pid(cluster.home)
        for file in (ours.data / "postmaster.pid", Path(f"{ours.socket}.lock")):
            file.write_text(f"{reused}\n{file.read_text().partition('\n')[2]}")
        assert "all is here" in product.run("db", "-c", "table kept").out
        (home / "keep-until").unlink()
        wait_until(lambda: server_pid(home) is None)
        assert not has_ended(psutil.Process(reused))


def test_the_server_starts_though_a_crash_left_its_pid_file_empty(home, tmp_path):
    with Product(tmp_path, None, CRAWLPROJ_HOME=home) as product:
        product.run("db", "--url")
        kill_server(home)
        (Cluster(home).data / "postmaster.pid").write_text("")
        assert "no crawls yet" in product.run("status").out


@pytest.mark.parametrize("name", ["Jo's", 'a "web" study', "back\\slash $HOME `id`", "a,b 100% #1?", "é\tand\nmore"])
def test_any_name_will_do_for_the_home_even_with_the_programs_in_it(home, tmp_path, cluster, name):
    odd, programs = home / name, cluster.binaries()
    fetched = odd / "postgresql-fetched"
    shutil.copytree(programs, fetched / "bin", ignore=lambda _, names: set(names) - {"initdb", "postgres"})
    for sibling in set(programs.parent.iterdir()) - {programs}:
        (fetched / sibling.name).symlink_to(sibling)
    (fetched / "complete").touch()
    with Product(tmp_path, None, CRAWLPROJ_HOME=odd) as product:
        with Database(product.run("db", "--url").out.strip()) as database:
            assert database.value("show data_directory") == str(Cluster(odd).data)
            assert psutil.Process(server_pid(odd)).cmdline()[0] == str(fetched / "bin" / "postgres")
        assert "(0 rows)" in product.run("db", "-c", "table pages").out
    (odd / "keep-until").unlink()
    wait_until(lambda: server_pid(odd) is None)
    if (link := client_path(Cluster(odd).socket)).is_symlink():
        shutil.rmtree(link.parent)


def test_cleaning_tmp_disturbs_no_session_and_keeps_no_command_out(home, tmp_path):
    deep = Cluster(home / ("deep" * 30))
    with Product(tmp_path, None, CRAWLPROJ_HOME=deep.home) as product:
        with Database(product.run("db", "--url").out.strip()) as session:
            shutil.rmtree(client_path(deep.socket).parent)
            assert "no crawls yet" in product.run("status").out
            assert session.value("select 1") == 1
        (deep.home / "keep-until").unlink()
        wait_until(lambda: server_pid(deep.home) is None)


def test_a_server_whose_socket_was_removed_is_restarted(home, tmp_path):
    with Product(tmp_path, None, CRAWLPROJ_HOME=home) as product:
        product.run("db", "--url")
        before = server_pid(home)
        Cluster(home).socket.unlink()
        assert "no crawls yet" in product.run("status").out
        assert server_pid(home) != before


def test_the_data_folder_may_be_a_link_to_another_disk(home, tmp_path):
    with Product(tmp_path, None, CRAWLPROJ_HOME=home) as product:
        product.run("status")
        wait_until(lambda: server_pid(home) is None)
        Cluster(home).data.symlink_to(Cluster(home).data.rename(home / "elsewhere"))
        assert "no crawls yet" in product.run("status").out


@as_root
def test_an_ordinary_user_gets_a_private_server(home):
    nobody = pwd.getpwnam("nobody")
    os.chown(home, nobody.pw_uid, nobody.pw_gid)
    # The environment's Python may be reached through a link in root's home, so run the real one with its packages.
    python = Path(sys.executable).resolve()
    packages = [str(Path(crawlproj.__file__).parents[1]), sysconfig.get_path("purelib")]
    for path in (python, *packages):
        if subprocess.run(["test", "-x", path], user=nobody.pw_uid, check=False).returncode:
            pytest.skip(f"only root can reach {path}")
    command = [python, "-m", "crawlproj", "status"]
    environment = {"PATH": os.environ["PATH"], "PYTHONPATH": os.pathsep.join(packages)}
    environment |= {"HOME": str(home), "CRAWLPROJ_HOME": str(home)}
    result = subprocess.run(command, user=nobody.pw_uid, env=environment, cwd=home, capture_output=True, check=False)
    assert b"no crawls yet" in result.stdout, result.stderr


@as_root
def test_root_is_told_when_postgresql_cannot_reach_the_home(home, tmp_path):
    home.chmod(0o700)
    with Product(tmp_path, None, CRAWLPROJ_HOME=home) as product:
        assert "no other user may enter" in product.run("status", code=1).complaint


def test_the_programs_must_match_the_data_and_are_fetched_otherwise(tmp_path, monkeypatch):
    folder = tmp_path / "postgresql-99" / "bin"
    folder.mkdir(parents=True)
    (folder.parent / "complete").touch()
    for program in ("postgres", "initdb"):
        (folder / program).write_text("#!/bin/sh\necho 'postgres (PostgreSQL) 99.1'")
        (folder / program).chmod(0o755)
    assert binaries.find_binaries(tmp_path, 99) == folder
    monkeypatch.setattr(binaries, "python_module", lambda *_: ["sh", "-c", "echo no network >&2"])
    with pytest.raises(UserError, match=r"PostgreSQL 98 is not on this machine and could not be fetched \(no network"):
        binaries.find_binaries(tmp_path, 98)


def test_a_password_is_left_out_of_the_printed_url(product):
    product.environment["CRAWLPROJ_DATABASE_URL"] += "&password=hunter2"
    url = product.run("db", "--url").out.strip()
    assert "hunter2" not in url
    Database(url).close()
