"""A PostGIS server of the tests' own, on loopback."""

import os
import shutil
import socket
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest


@contextmanager
def postgis_server():
    """Gives the connection part of a layer's source."""
    found = sorted(Path("/usr/share/postgresql").glob("*/extension/postgis.control"))
    if not found:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Debian's postgresql-postgis is not installed")
    programs = Path("/usr/lib/postgresql") / found[-1].parts[-3] / "bin"
    # PostgreSQL refuses to run as root, and must not pick up the QGIS environment's libraries.
    user = "postgres" if os.geteuid() == 0 else None
    with tempfile.TemporaryDirectory() as folder, socket.create_server(("127.0.0.1", 0)) as probe:
        port, data = probe.getsockname()[1], f"{folder}/data"
        probe.close()
        if user:
            shutil.chown(folder, user)

        def call(program, *arguments):
            subprocess.run(
                [programs / program, *arguments], user=user, env={}, cwd=folder, check=True, stdout=subprocess.DEVNULL
            )

        call("initdb", "-D", data, "-U", "tester", "-A", "trust", "-E", "UTF8", "--no-sync")
        call("pg_ctl", "-D", data, "-l", f"{folder}/log", "-o", f"-h 127.0.0.1 -p {port} -k {folder} -F", "-w", "start")
        try:
            call("psql", "-h", folder, "-p", str(port), "-U", "tester", "-c", "CREATE EXTENSION postgis", "postgres")
            yield f"dbname='postgres' host=127.0.0.1 port={port} user='tester' sslmode=disable"
        finally:
            call("pg_ctl", "-D", data, "-m", "immediate", "stop")
