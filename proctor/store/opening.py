"""Finds the store, and brings it to this release's format."""

import getpass
import hashlib
import os
import re
import tempfile
from collections.abc import Callable
from pathlib import Path

import sqlalchemy as sa

from proctor.errors import Unavailable
from proctor.settings import Settings
from proctor.store.database import IDLE_CONNECTIONS, Database
from proctor.store.shrinking import make_shrinkable

# The newest migration, known here so that an up-to-date store need not load Alembic.
FORMAT = "0006"
# Not TMPDIR, which a cluster often empties after each job, or puts on the network too.
_LOCAL_DISK = "/var/tmp"
_NETWORK_FILE_SYSTEMS = re.compile(
    r"nfs\d?|cifs|smb3|lustre|gpfs|beegfs|ceph|glusterfs|afs|panfs|wekafs|9p|virtiofs|fuse\..+"
)


def open_store(
    settings: Settings,
    notify: Callable[[str], None] = lambda _: None,
    idle_connections: int = IDLE_CONNECTIONS,
) -> Database:
    if settings.database_url:
        database = Database(settings.database_url, idle_connections)
    else:
        path = _sqlite_folder(settings.home, notify) / "store.db"
        database = Database(sa.URL.create("sqlite", database=str(path)).render_as_string())
    try:
        migrate(database)
    except BaseException:
        database.close()
        raise
    return database


def migrate(database: Database) -> None:
    with database.read() as connection:
        found = _format_of(database, connection)
    if found == FORMAT:
        return
    if found is None:
        make_shrinkable(database)
    from alembic import command
    from alembic.config import Config

    config = Config()
    config.set_main_option("script_location", "proctor.store:migrations")
    # Under the lock, so that of many processes that start together only one migrates.
    with database.schedule() as connection:
        if _format_of(database, connection) != FORMAT:
            config.attributes["connection"] = connection
            command.upgrade(config, "head")


def _format_of(database: Database, connection: sa.Connection) -> str | None:
    if not sa.inspect(connection).has_table("alembic_version"):
        return None
    found: str | None = connection.scalar(sa.text("SELECT version_num FROM alembic_version"))
    if found and found > FORMAT:
        raise Unavailable(
            f"The store at {database.name} has format {found}, from a newer proctor; "
            f"this one reads up to {FORMAT}. Upgrade proctor."
        )
    return found


def _sqlite_folder(home: Path, notify: Callable[[str], None]) -> Path:
    """SQLite's locks do not hold on a network file system, where it would lose data."""
    kind = file_system_of(home)
    folder = home
    if _NETWORK_FILE_SYSTEMS.fullmatch(kind):
        name = hashlib.sha256(os.fsencode(home)).hexdigest()[:8]
        local = _LOCAL_DISK if os.access(_LOCAL_DISK, os.W_OK) else tempfile.gettempdir()
        folder = Path(local, f"proctor-{getpass.getuser()}-{name}")
        notify(
            f"{home} is on a network file system ({kind}), so this host keeps its runs in {folder}."
        )
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise Unavailable(
            f"{folder} cannot be made: {error.strerror}. Set PROCTOR_HOME to another folder."
        ) from None
    if folder != home and folder.lstat().st_uid != os.getuid():
        raise Unavailable(f"{folder} is another user's. Set PROCTOR_HOME to a local folder.")
    return folder


def file_system_of(path: Path, mounts: Path = Path("/proc/self/mounts")) -> str:
    try:
        entries = [line.split() for line in mounts.read_text(errors="replace").splitlines()]
    except OSError:
        return "unknown"
    real = path.resolve()
    kinds = {Path(point.replace("\\040", " ")): kind for _, point, kind, *_ in entries}
    return next((kinds[folder] for folder in (real, *real.parents) if folder in kinds), "unknown")
